import type { Pool } from "@nodeyard/config/karpenter-shim";
import { expect, it } from "vitest";
import { resolvePurchase } from "../pools/spot.ts";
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

it.each<[Partial<ClusterApiType>, string]>([
  [{}, "on-demand"],
  [{ capacityType: "spot" }, "spot"],
  [{ properties: { "karpenter.sh/capacity-type": "spot" } }, "spot"],
])("a type with %j is %s, whatever a pool's properties say", (type, capacityType) => {
  const offer = buildClusterApiOffer(spec, { ...small, ...type });
  const pool = { properties: { "karpenter.sh/capacity-type": "spot" }, requirements: [] } as unknown as Pool;
  expect(resolvePurchase(offer, pool)?.capacityType).toBe(capacityType);
});

it("a spot type needs another template than an on-demand type has", () => {
  const broken = { ...small, name: "broken", ...merge({ kind: "None" }) };
  const build = (type: Partial<ClusterApiType>) =>
    buildClusterApiOffer({ ...spec, nodeTypes: [broken, small] }, { ...small, capacityType: "spot", ...type });
  expect(() => build({})).toThrow("has the template of the on-demand type small");
  expect(build(mergeSpec({ spotMarketOptions: {} })).capacityType).toBe("spot");
});

it.each<[string, object, string | undefined]>([
  ["AWS", { spotMarketOptions: {} }, "spotMarketOptions"],
  ["AWS", { marketType: "Spot" }, "marketType"],
  ["AWS", { marketType: "OnDemand" }, undefined],
  ["Azure", { spotVMOptions: {} }, "spotVMOptions"],
  ["Azure", {}, undefined],
  ["GCP", { provisioningModel: "Spot" }, "provisioningModel"],
  ["GCP", { preemptible: true }, "preemptible"],
  ["GCP", { provisioningModel: "Standard", preemptible: false }, undefined],
])("a template for %s with %j has only one capacity type", (cloud, fields, asking) => {
  const type = merge({ kind: `${cloud}MachineTemplate`, spec: { template: { spec: fields } } });
  const [right, wrong] = asking ? (["spot", "on-demand"] as const) : (["on-demand", "spot"] as const);
  expect(getHash({ ...type, capacityType: right })).toBeDefined();
  expect(() => getHash({ ...type, capacityType: wrong })).toThrow(asking ? `${asking} asks for spot` : "does not ask");
});
