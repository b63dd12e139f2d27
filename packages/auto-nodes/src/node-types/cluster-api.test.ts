import { expect, it } from "vitest";
import { buildClusterApiOffer, type ClusterApiType } from "./cluster-api.ts";

const base = { apiVersion: "example.org/v1", kind: "TestMachineTemplate", spec: { template: { spec: { cpus: 2 } } } };
const spec = { clusterRef: { namespace: "capi" }, infrastructureMachineTemplate: base, nodeTypes: [] };
const small = { name: "small", resources: { cpu: 2, memory: "2Gi" } };
const getHash = (type: Partial<ClusterApiType>) => buildClusterApiOffer(spec, { ...small, ...type }).templateHash;
const merge = (patch: Record<string, unknown>) => ({ mergeInfrastructureMachineTemplate: patch });
const mergeSpec = (fields: object) => merge({ spec: { template: { spec: fields } } });

it.each<[string, Partial<ClusterApiType>, boolean]>([
  ["a field", mergeSpec({ cpus: 4 }), true],
  ["a removed field", mergeSpec({ cpus: null }), true],
  ["the kind", { infrastructureMachineTemplate: { ...base, kind: "OtherMachineTemplate" } }, true],
  ["the API version", merge({ apiVersion: "example.org/v2" }), false],
  ["the template's name", merge({ metadata: { name: "new" } }), false],
  ["the cost and maxCapacity", { cost: 1, maxCapacity: 1 }, false],
])("whether a change of %s replaces nodes", (_, type, isReplaced) => {
  expect(getHash(type) !== getHash({})).toBe(isReplaced);
});

it.each<[Partial<ClusterApiType>, string]>([
  [{ resources: { cpu: 2 } }, "Set cpu and memory"],
  [mergeSpec({ providerID: "x://1" }), "sets providerID"],
  [merge({ spec: { cpus: 4 } }), "spec.cpus"],
  [merge({ kind: "TestMachine" }), "kind: is not a template's kind"],
])("a type with %j is refused", (type, message) => {
  expect(() => getHash(type)).toThrow(message);
});

it("a type needs a template", () => {
  const without = { ...spec, infrastructureMachineTemplate: undefined };
  expect(() => buildClusterApiOffer(without, small)).toThrow("has no infrastructureMachineTemplate");
});
