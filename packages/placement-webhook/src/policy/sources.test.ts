import { formatSelector } from "@nodeyard/types";
import { expect, it } from "vitest";
import {
  checkUnquotedNumbers,
  NODE_SELECTOR_ANNOTATION,
  parseAnnotationPolicy,
  parsePolicyObject,
  trimNamespace,
} from "./sources.ts";

const policy = (spec: object) => ({ metadata: { name: "p" }, spec: { namespaces: ["a"], ...spec } });

it("refuses to write a number for a label, and keeps one that is stored in force", () => {
  const stored = policy({ nodeSelector: { cores: 4 }, tolerations: [{ key: "a", value: 1.1 }] });
  expect(checkUnquotedNumbers(stored)).toMatch(
    /^spec.nodeSelector.cores: is a number.* spec.tolerations\[0\].value: is a/,
  );
  const { policy: read, problem } = parsePolicyObject(stored, "nodeyard");
  expect([formatSelector(read.pool), problem]).toEqual(["cores=4", undefined]);
});

it("accepts text, true, and a number where one is expected", () => {
  const tolerations = [{ key: "a", effect: "NoExecute", tolerationSeconds: 5 }];
  expect(checkUnquotedNumbers(policy({ nodeSelector: { a: "1.10", b: true }, tolerations }))).toBeUndefined();
});

it.each([
  [
    "a rule",
    { nodeSelector: "pool: a" },
    { namespaces: ["a"], parseError: expect.stringContaining("spec.nodeSelector") },
  ],
  [
    "its scope",
    { nodeSelector: "pool=a", podSelector: "app: a" },
    { namespaces: [], parseError: expect.stringContaining("spec.podSelector") },
  ],
])("keeps what it can of a policy in which %s cannot be parsed", (_, spec, expected) => {
  expect(parsePolicyObject(policy(spec), "nodeyard").policy).toMatchObject({ pool: [], ...expected });
});

it("keeps a policy in force that only fails a check", () => {
  const parsed = parsePolicyObject(policy({ namespaces: ["a", "nodeyard"], nodeSelector: "pool=a" }), "nodeyard");
  expect([formatSelector(parsed.policy.pool), parsed.policy.parseError, parsed.problem]).toEqual([
    "pool=a",
    undefined,
    expect.stringContaining("own namespace"),
  ]);
});

it.each([
  [undefined, undefined],
  [" ", undefined],
  ["pool=b, env=test", ["pool=b,env=test", false]],
  ["pool: b", ["", true]],
])("parses PodNodeSelector's annotation %j", (value, expected) => {
  const annotations = value === undefined ? undefined : { [NODE_SELECTOR_ANNOTATION]: value };
  const parsed = parseAnnotationPolicy(trimNamespace({ metadata: { name: "a", annotations } }));
  expect(parsed && [formatSelector(parsed.pool), !!parsed.parseError]).toEqual(expected);
});
