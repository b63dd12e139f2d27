import { isChangeForNewNodesOnly } from "@nodeyard/auto-nodes/pools";
import { dynamicPool, normalizePool } from "@nodeyard/config/karpenter-shim";
import type { Taint } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { buildNodePool } from "./node-pool.ts";

const taint = (key: string): Taint => ({ key, effect: "NoSchedule" });
const [own, warming, dedicated] = [taint("own"), taint("warming"), taint("dedicated")];

function build(pool: object, ...joinTaints: Taint[]) {
  return buildNodePool(normalizePool(dynamicPool.parse({ name: "a", ...pool }), "vms"), joinTaints, "available");
}

describe("a NodePool", () => {
  it("has nothing in its template that the pool does not ask for, because Karpenter hashes all of it", () => {
    expect(JSON.stringify(build({}).spec.template)).toBe(
      '{"metadata":{"labels":{}},"spec":{"nodeClassRef":{"group":"nodeyard.dev","kind":"MachineClass","name":"a"},' +
        '"requirements":[],"taints":[],"expireAfter":"Never"}}',
    );
  });

  it("has the join's taints that stay, once each", () => {
    const starting = ["node.cilium.io/agent-not-ready", "node.cloudprovider.kubernetes.io/uninitialized"].map(taint);
    const joinTaints = [own, warming, { ...dedicated, value: "" }, ...starting];
    const { spec } = build({ taints: [own], startupTaints: [warming] }, ...joinTaints).spec.template;
    expect([spec.taints, spec.startupTaints]).toEqual([[own, dedicated], [warming]]);
  });

  it.each([
    ["nothing", build({ taints: [own] }, dedicated), false],
    ["the join's taints", build({ taints: [own] }, warming), true],
    ["the join's last taint", build({ taints: [own] }), true],
    ["its start-up taints", build({ taints: [own], startupTaints: [dedicated] }, dedicated), true],
    ["its own taints", build({ taints: [own, warming] }, dedicated), false],
    ["its labels too", build({ taints: [own], nodeLabels: { a: "b" } }), false],
    ["its expiry too", build({ taints: [own], expireAfter: "1h" }), false],
  ])("with a change to %s needs a new hash on its nodes: $2", (_, wanted, expected) => {
    expect(isChangeForNewNodesOnly(build({ taints: [own] }, dedicated), wanted)).toBe(expected);
  });

  it("needs a new hash on its nodes also if its taints are reordered along with a start-up taint", () => {
    const wanted = build({ taints: [dedicated, own], startupTaints: [warming] });
    expect(isChangeForNewNodesOnly(build({ taints: [own, dedicated] }), wanted)).toBe(true);
  });
});
