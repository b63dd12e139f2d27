import type { Informer } from "@nodeyard/kube";
import type { Namespace, PlacementPolicy } from "@nodeyard/types";
import { expect, it } from "vitest";
import { PolicyIndex } from "./policy-index.ts";
import { buildPolicy } from "./policy.ts";
import { NODE_SELECTOR_ANNOTATION } from "./sources.ts";

const annotations = { [NODE_SELECTOR_ANNOTATION]: "pool=b" };
const team: Namespace = { metadata: { name: "team", labels: { tier: "gold" }, annotations } };
const object = (name: string, spec: object, metadata: object = {}): PlacementPolicy => ({
  metadata: { name, uid: name, generation: 1, ...metadata },
  spec: { nodeSelector: "pool=a", ...spec },
});

function setUp(readsAnnotation = false) {
  let notify!: Parameters<Informer<PlacementPolicy>["onChange"]>[0];
  const index = new PolicyIndex({
    ownNamespace: "nodeyard",
    values: buildPolicy("values", "values", { namespaces: ["team"] }),
    readsAnnotation,
    objects: { onChange: (handler) => ((notify = handler), () => {}) },
    namespaces: { list: () => [team] },
  });
  const change = (before: PlacementPolicy | undefined, after?: PlacementPolicy) =>
    notify({ key: (after ?? before)!.metadata.name, before, after });
  return { index, change, match: (namespace = team) => index.match(namespace).map(({ name }) => name) };
}

it("matches by name, then by selector, then by annotation, and each policy once", () => {
  const { index, change, match } = setUp(true);
  change(undefined, object("z", { namespaces: ["team", "team"] }));
  change(undefined, object("gold", { namespaceSelector: "tier=gold" }));
  change(undefined, object("silver", { namespaceSelector: "tier=silver" }));
  change(undefined, object("a", { namespaces: ["team"] }));
  expect(match()).toEqual(["values", "a", "z", "gold", "namespace-annotation"]);
  expect(index.list().map(({ name }) => name)).toEqual(["values", "a", "gold", "silver", "z", "namespace-annotation"]);
});

it.each([
  ["kube-system", []],
  ["nodeyard", []],
  ["other", ["all"]],
])("a policy for all namespaces gives %s the policies %j", (name, expected) => {
  const { change, match } = setUp();
  change(undefined, object("all", { namespaceSelector: {} }));
  expect(match({ metadata: { name } })).toEqual(expected);
});

it.each([
  [{ generation: 2 }, ["values"]],
  [{ uid: "recreated" }, ["values"]],
  [{ resourceVersion: "9" }, ["values", "p"]],
])("parses a policy again only for a new spec: %j", (metadata, expected) => {
  const { change, match } = setUp();
  const first = object("p", { namespaces: ["team"] });
  change(undefined, first);
  expect(match()).toEqual(["values", "p"]);
  change(first, object("p", { namespaces: ["other"] }, metadata));
  expect(match()).toEqual(expected);
});

it("needs namespace objects only for a selector or the annotation, and forgets a deleted policy", () => {
  const { index, change, match } = setUp();
  const selecting = object("gold", { namespaceSelector: "tier=gold" });
  change(undefined, selecting);
  expect([index.needsNamespaces, match()]).toEqual([true, ["values", "gold"]]);
  change(selecting);
  expect([index.needsNamespaces, match(), index.get("gold")]).toEqual([false, ["values"], undefined]);
  expect(setUp(true).index.needsNamespaces).toBe(true);
});
