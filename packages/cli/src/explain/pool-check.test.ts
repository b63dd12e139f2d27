import type { PodSpec } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { checkPool, PoolCheck, type PoolState } from "./pool-check.ts";

const small = { name: "small", allocatable: { cpu: "2", pods: "110" }, labels: { zone: ["x", "y"] } };
const large = { name: "large", allocatable: { cpu: "8", pods: "110" }, labels: { zone: ["z"] } };
const taints = [{ key: "gpu", effect: "NoSchedule" }];

function buildPool({ template = {}, replicas, ...rest }: Record<string, unknown> = {}) {
  const spec = { requirements: [], ...(template as object) };
  return {
    nodePool: { metadata: { name: "a" }, spec: { replicas, template: { metadata: { labels: { team: "a" } }, spec } } },
    machineClass: { status: { phase: "Available" } },
    report: { types: [small, large] },
    ...rest,
  } as unknown as PoolState;
}
const buildSpec = (cpu: string, rest: Partial<PodSpec> = {}): PodSpec => ({
  containers: [{ name: "c", resources: { requests: { cpu } } }],
  ...rest,
});

describe("labels", () => {
  it.each<[Record<string, string>, boolean, boolean]>([
    [{ "karpenter.sh/nodepool": "a" }, true, true],
    [{ "karpenter.sh/nodepool": "b" }, false, false],
    [{ team: "a" }, true, true],
    [{ team: "b" }, false, false],
    [{ zone: "y" }, true, true],
    [{ zone: "w" }, false, true],
    [{ unknown: "1" }, false, true],
    [{ "karpenter.sh/capacity-type": "reserved" }, true, true],
    [{ "node.kubernetes.io/instance-type": "large", zone: "z" }, true, true],
    [{ "node.kubernetes.io/instance-type": "large", zone: "x" }, false, true],
  ])("%j can match: %j, and without a report: %j", (nodeSelector, ...expected) => {
    const results = [buildPool(), buildPool({ report: undefined })].map(
      (pool) => checkPool(buildSpec("1", { nodeSelector }), pool).diagnosis?.reason,
    );
    expect(results).toEqual(expected.map((isMatch) => (isMatch ? undefined : "NoPoolMatches")));
  });

  it("are narrowed by the NodePool's requirements", () => {
    const pool = buildPool({ template: { requirements: [{ key: "zone", operator: "NotIn", values: ["y"] }] } });
    const results = ["x", "y"].map((zone) => checkPool(buildSpec("1", { nodeSelector: { zone } }), pool).failed);
    expect(results).toEqual([PoolCheck.none, PoolCheck.labels]);
  });
});

const smallIsOut = { types: [{ ...small, cause: "JoinTimeout" }, large] };
const allAreOut = {
  types: [
    { ...small, cause: "JoinTimeout" },
    { ...large, cause: "InitTimeout" },
  ],
};

it.each<[string, PodSpec, Record<string, unknown>, keyof typeof PoolCheck, string | undefined]>([
  ["a pod that just fits", buildSpec("8"), {}, "none", undefined],
  ["a pod that is too large", buildSpec("8001m"), {}, "size", "NoTypeFits"],
  ["a pod too large for its zone", buildSpec("3", { nodeSelector: { zone: "x" } }), {}, "size", "NoTypeFits"],
  ["a report without types", buildSpec("99"), { report: {} }, "none", undefined],
  ["size before taints", buildSpec("9"), { template: { taints } }, "size", "NoTypeFits"],
  ["a taint", buildSpec("1"), { template: { taints }, machineClass: undefined }, "taints", "NotTolerated"],
  [
    "a toleration",
    buildSpec("1", { tolerations: [{ operator: "Exists" }] }),
    { template: { taints } },
    "none",
    undefined,
  ],
  ["no MachineClass", buildSpec("1"), { machineClass: undefined }, "readiness", "NoShim"],
  ["a static pool of no nodes", buildSpec("1"), { replicas: 0 }, "readiness", "StaticPool"],
  ["another type that is available", buildSpec("1"), { report: smallIsOut }, "none", undefined],
  ["no type that is available", buildSpec("1"), { report: allAreOut }, "capacity", "JoinTimeout"],
  ["the cheapest type that fits", buildSpec("3"), { report: allAreOut }, "capacity", "InitTimeout"],
])("checks %s", (_, spec, pool, ...[failed, reason]) => {
  const result = checkPool(spec, buildPool(pool));
  expect([result.failed, result.diagnosis?.reason]).toEqual([PoolCheck[failed], reason]);
});

describe("a pool that is not ready", () => {
  const silent = { metadata: { name: "vms" } };
  const failed = { ...silent, status: { reason: "Unauthorized", message: "The token expired. Renew it." } };

  it.each([
    ["NotJoinable", failed, "NotJoinable", "From the shim. Fix it."],
    ["NoCatalogue", undefined, "NoCatalogue", "From the shim. Fix it."],
    ["NoCatalogue", silent, "NoProvider", "No provider serves the NodeProvider vms."],
    ["NoCatalogue", failed, "Unauthorized", "The token expired. Renew it."],
  ])("with %s and the NodeProvider %j gives %s", (poolReason, provider, reason, cause) => {
    const machineClass = { status: { phase: "Failed", reason: poolReason, message: "From the shim. Fix it." } };
    expect(checkPool(buildSpec("1"), buildPool({ machineClass, provider })).diagnosis).toMatchObject({ reason, cause });
  });
});
