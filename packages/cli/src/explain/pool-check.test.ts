import type { Selector } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import type { LabelConstraint } from "./constraints.ts";
import { type Demand, PoolCheck } from "./pool-check.ts";
import { checkPool } from "./pools.ts";
import { buildContainer, buildDemand, buildPool } from "./test-fixtures.ts";

const ZONE = "topology.kubernetes.io/zone";
const taints = [{ key: "gpu", effect: "NoSchedule" }];

describe("labels", () => {
  it.each<[Record<string, string>, boolean, boolean]>([
    [{ "karpenter.sh/nodepool": "a" }, true, true],
    [{ "karpenter.sh/nodepool": "b" }, false, false],
    [{ team: "a" }, true, true],
    [{ team: "b" }, false, false],
    [{ [ZONE]: "y" }, true, true],
    [{ [ZONE]: "w" }, false, true],
    [{ "failure-domain.beta.kubernetes.io/zone": "y" }, true, true],
    [{ unknown: "1" }, false, true],
    [{ ["constructor" as string]: "1" }, false, true],
    [{ "kubernetes.io/hostname": "n" }, false, false],
    [{ "karpenter.sh/initialized": "true" }, true, true],
    [{ "karpenter.sh/capacity-type": "reserved" }, true, true],
    [{ "node.kubernetes.io/instance-type": "large", [ZONE]: "z" }, true, true],
    [{ "node.kubernetes.io/instance-type": "large", [ZONE]: "x" }, false, true],
  ])("%j can match: %j, and without a report: %j", (nodeSelector, ...expected) => {
    const results = [buildPool(), buildPool({ report: undefined })].map(
      (pool) => checkPool(buildDemand("1", { nodeSelector }), pool).diagnosis?.reason,
    );
    expect(results).toEqual(expected.map((isMatch) => (isMatch ? undefined : "NoPoolMatches")));
  });

  it.each([[{ key: ZONE, operator: "NotIn", values: ["y"] }], [{ key: "own", operator: "In", values: ["x"] }]])(
    "follow the NodePool's requirement %j",
    (requirement) => {
      const pool = buildPool({ template: { requirements: [requirement] } });
      const results = ["x", "y"].map(
        (value) => checkPool(buildDemand("1", { nodeSelector: { [requirement.key]: value } }), pool).failed,
      );
      expect(results).toEqual([PoolCheck.none, PoolCheck.labels]);
    },
  );
});

const inZone = (zone: string): Selector[] => [[{ key: ZONE, operator: "In", values: [zone] }]];
const confine = (...pairs: [LabelConstraint["reason"], string][]) => ({
  constraints: pairs.map(([reason, zone]) => ({ reason, selectors: inZone(zone), rule: "", fix: "" })),
});
const withAgent = (spec: object = {}) => ({
  daemonSets: [{ name: "agent", spec: { containers: [buildContainer({ cpu: "1" })], ...spec } }],
});
const ports = { containers: [buildContainer({}, { ports: [{ hostPort: 80 }] })] };
const tolerant = { tolerations: [{ operator: "Exists" }] };
const provider = { status: { nodeTypes: [{ name: "large", resources: { cpu: 9 } }] } };

it.each<[string, Demand, Record<string, unknown>, keyof typeof PoolCheck, string?]>([
  ["a pod that just fits", buildDemand("8"), {}, "none"],
  ["a pod that is too large", buildDemand("8001m"), {}, "size", "NoTypeFits"],
  ["a pod that would fit but for the reservations", buildDemand("9"), { provider }, "overhead", "NoTypeFits"],
  ["a pod too large for its zone", buildDemand("3", { nodeSelector: { [ZONE]: "x" } }), {}, "size", "NoTypeFits"],
  [
    "a pod too large for its volume's zone",
    buildDemand("3", {}, confine(["VolumeNodeConflict", "x"])),
    {},
    "size",
    "NoTypeFits",
  ],
  [
    "a volume in no zone of the pool",
    buildDemand("1", {}, confine(["VolumeNodeConflict", "w"])),
    {},
    "volumes",
    "VolumeNodeConflict",
  ],
  [
    "a spread that the volume forbids",
    buildDemand("1", {}, confine(["VolumeNodeConflict", "x"], ["TopologySpread", "y"])),
    {},
    "spread",
    "TopologySpread",
  ],
  ["a pod that just fits beside a DaemonSet", buildDemand("7", {}, withAgent()), {}, "none"],
  ["a pod that does not fit beside it", buildDemand("7001m", {}, withAgent()), {}, "overhead", "NoTypeFits"],
  ["a DaemonSet of another type", buildDemand("8", {}, withAgent({ nodeSelector: { [ZONE]: "x" } })), {}, "none"],
  ["a DaemonSet that the taint keeps off", buildDemand("8", tolerant, withAgent()), { template: { taints } }, "none"],
  ["a DaemonSet's host port", buildDemand("1", ports, withAgent(ports)), {}, "overhead", "HostPortInUse"],
  ["a report without types", buildDemand("99"), { reported: { types: undefined } }, "none"],
  ["size before taints", buildDemand("9"), { template: { taints }, provider }, "size", "NoTypeFits"],
  ["a taint", buildDemand(), { template: { taints }, class: {} }, "taints", "NotTolerated"],
])("checks %s", (_, demand, pool, ...[failed, reason]) => {
  const result = checkPool(demand, buildPool(pool));
  expect([result.failed, result.diagnosis?.reason]).toEqual([PoolCheck[failed], reason]);
});

it("shows the sum for the closest type", () => {
  expect(checkPool(buildDemand("7500m", {}, withAgent()), buildPool({ provider })).diagnosis?.cause).toBe(
    "No node type of the pool a is large enough for cpu=7500m. The closest is large: of its 9 cpu, reservations take 1 and 8 is allocatable. Of that, DaemonSets take 1 (agent 1). That leaves 7, and the pod needs 7500m.",
  );
});
