import { getNodeType, getProviderSpec, resolveVmOptions } from "@nodeyard/auto-nodes/node-types";
import { expect, it } from "vitest";
import { buildProvider, withInstance } from "../testing/objects.ts";

const LAYERS = ["provider's property", "provider", "type's property", "type", "claim"];

it.each(LAYERS.map((name, index) => [name, index] as const))("the %s wins over the layers below it", (name, top) => {
  const field = (layer: number) => (layer <= top ? { image: LAYERS[layer] } : {});
  const property = (layer: number) =>
    layer <= top ? { "kubevirt.vcluster.com/image-url": LAYERS[layer]! } : undefined;
  const provider = buildProvider({ properties: property(2), ...field(3) }, field(1));
  provider.spec.properties = property(0);
  expect(resolveVmOptions(provider, getNodeType(provider, "t"), property(4)).image).toBe(name);
});

function resolve(type: object, fields?: object, claimProperties = {}) {
  const provider = buildProvider(type, fields);
  return resolveVmOptions(provider, getNodeType(provider, "t"), claimProperties);
}

it("a type's image replaces the provider's dataSource, and the reverse", () => {
  expect(resolve({ image: "i" }, { dataSource: "d" })).toMatchObject({ image: "i", dataSource: undefined });
  expect(resolve({ dataSource: "d" }, { image: "i" })).toMatchObject({ image: undefined, dataSource: "d" });
});

it("a type's template replaces the provider's", () => {
  const own = withInstance({ hostname: "own" });
  expect(resolve(own, withInstance({ architecture: "arm64" })).template).toEqual(own.virtualMachineTemplate);
});

it.each([
  [{}, undefined],
  [{ zone: "a" }, "a"],
  [{ zone: "a", "topology.kubernetes.io/zone": "b" }, "b"],
])("the claim's properties %j give the zone %s", (properties, zone) => {
  expect(resolve({}, {}, properties).zone).toBe(zone);
});

it("a type that was removed is a permanent failure", () => {
  expect(() => getNodeType(buildProvider(), "gone")).toThrow(expect.objectContaining({ reason: "UnknownType" }));
});

it("a provider of another kind is an error", () => {
  expect(() => getProviderSpec({ metadata: { name: "p" }, spec: {} })).toThrow("p has neither spec.kubeVirt nor");
});

it.each(["network-cidr", "constructor", "toString"])("the unknown property %s is refused by name", (name) => {
  const key = `kubevirt.vcluster.com/${name}`;
  expect(() => resolve({}, {}, { [key]: "x" })).toThrow(`The property ${key} is not supported`);
});
