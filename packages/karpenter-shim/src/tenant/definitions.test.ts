import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { isNewerBySchema, KARPENTER_VERSION } from "./definitions.ts";

const crd = (revision: number, ...fields: string[]) => {
  const properties = Object.fromEntries(fields.map((field) => [field, {}]));
  const schema = { openAPIV3Schema: { properties: { spec: { items: { properties } } } } };
  return {
    metadata: { name: "a", annotations: { "nodeyard.dev/revision": `${revision}` } },
    spec: { versions: [{ name: "v1", schema }] },
  };
};

it("has the version of Karpenter that the bridge links", () => {
  const modules = readFileSync(new URL("../../bridge/go.mod", import.meta.url), "utf8");
  expect(modules).toContain(`\tsigs.k8s.io/karpenter ${KARPENTER_VERSION}\n`);
});

it.each([
  ["keeps a CRD with no revision and more fields", crd(0, "a", "b", "c"), true],
  ["keeps one of ours that was upgraded by hand", crd(5, "a", "b", "c"), true],
  ["replaces one with the same fields", crd(0, "a", "b"), false],
  ["replaces one that lacks a field", crd(0, "a", "x", "y"), false],
  ["replaces one of an older shim", crd(4, "a", "b", "c"), false],
])("%s", (_, stored, isNewer) => {
  expect(isNewerBySchema(stored, crd(5, "a", "b"))).toBe(isNewer);
});
