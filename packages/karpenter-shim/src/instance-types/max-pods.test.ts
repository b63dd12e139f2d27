import { buildMachineType, resolveKubeletSettings } from "@nodeyard/auto-nodes/pools";
import { allocatableFields, configSchema } from "@nodeyard/config/karpenter-shim";
import { expect, it } from "vitest";
import { resolveSettings } from "../settings.ts";

function buildType(ofCluster: object, config = {}) {
  const autoNodes = [{ provider: "p", dynamic: [{ name: "a" }] }];
  const settings = resolveSettings(configSchema.parse({ privateNodes: { autoNodes, kubelet: { config } } }), "team");
  const effective = resolveKubeletSettings(settings, allocatableFields.parse(ofCluster));
  const published = { name: "t", resources: { cpu: 2, memory: "2Gi" } };
  return buildMachineType(
    published,
    settings.pools.get("a")!,
    { written: settings.kubelet, effective },
    () => undefined,
  )!;
}

it("takes maxPods from the cluster's kubelet-config unless kubelet.config has it", () => {
  const types = [buildType({ maxPods: 250 }), buildType({ maxPods: 250 }, { maxPods: 42 }), buildType({ maxPods: 0 })];
  expect(types.map(({ maxPods }) => maxPods)).toEqual([250, 42, 110]);
});

it("replaces no node for the cluster's maxPods", () => {
  expect(buildType({ maxPods: 250 }).shape).toBe(buildType({}).shape);
});
