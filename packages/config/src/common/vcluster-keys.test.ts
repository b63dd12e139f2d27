import { expect, it } from "vitest";
import { parse } from "yaml";
import { findAmbiguousPlacement, findVClusterVersion } from "./vcluster-keys.ts";

it.each([
  ["", "none"],
  ["[a]", "none"],
  ["mode: all\nservice: {}", "none"],
  ["controlPlane:", "none"],
  ["controlPlane: {}", "current"],
  ["sync: {toHost: {}}", "current"],
  ["privateNodes: {}\nisolation: {}", "current"],
  ["isolation: {}", "legacy"],
  ["enableHA: false", "legacy"],
  ["sync: {nodes: {}, ingresses: {}}", "legacy"],
  ["sync: {nodes: {}, fake-nodes: {}}", "unclear"],
  ["syncer: {}", "unclear"],
])("takes %j for the vCluster version: %s", (text, version) => expect(findVClusterVersion(parse(text))).toBe(version));

const BOTH = "nodeSelector: {a: b}\ntolerations: [{key: a}]";

it.each([
  [BOTH, { hasOwnKey: false }, ["nodeSelector", "tolerations"]],
  [BOTH, { hasOwnKey: true }, []],
  [`${BOTH}\ncontrolPlane: {}`, { hasOwnKey: false }, []],
  [`${BOTH}\nsyncer: {}`, { hasOwnKey: true }, ["nodeSelector", "tolerations"]],
  [`${BOTH}\nsyncer: {}`, { hasOwnKey: true, needsSelector: true }, ["tolerations"]],
  ["nodeSelector: a=b\ntolerations: [a=b]", { hasOwnKey: false }, []],
  ["nodeSelector: {matchLabels: {a: b}}", { hasOwnKey: false }, []],
  ["nodeSelector: {}\ntolerations: []", { hasOwnKey: false }, []],
])("in %j with %j, these are ambiguous: %j", (text, hints, keys) => {
  expect(findAmbiguousPlacement(parse(text), hints).flatMap(({ path }) => path)).toEqual(keys);
});
