import type { Event, NodePool } from "@nodeyard/types";
import { expect, it } from "vitest";
import type { PoolState } from "./pool-check.ts";
import { buildPoolStates, explainPools, type PoolObjects } from "./pools.ts";

const buildNodePool = (name: string, team: string, spec: object = {}) =>
  ({
    metadata: { name },
    spec: { template: { metadata: { labels: { team } }, spec: { requirements: [], ...spec } } },
  }) as unknown as NodePool;
const machineClass = { status: { phase: "Available" } } as PoolState["machineClass"];
const POOLS = {
  foreign: { nodePool: buildNodePool("foreign", "b"), machineClass },
  tainted: { nodePool: buildNodePool("tainted", "a", { taints: [{ key: "gpu", effect: "NoSchedule" }] }) },
  unready: { nodePool: buildNodePool("unready", "a") },
  good: { nodePool: buildNodePool("good", "a"), machineClass },
  spare: { nodePool: buildNodePool("spare", "a"), machineClass },
};
const spec = { containers: [], nodeSelector: { team: "a" } };

it.each<[(keyof typeof POOLS)[], string, string[]]>([
  [["foreign"], "NoPoolMatches", ["foreign is the closest match"]],
  [["tainted", "foreign"], "NotTolerated", ["foreign is ruled out: NoPoolMatches", "tainted is the closest match"]],
  [["unready", "tainted"], "NoShim", ["tainted is ruled out: NotTolerated", "unready matches it"]],
  [
    ["spare", "good", "unready"],
    "NotYetClaimed",
    ["unready is ruled out: NoShim", "spare could take it", "good matches it"],
  ],
])("of the pools %j, the one that gets furthest gives %s", (names, reason, steps) => {
  const pools = names.map((name) => POOLS[name]);
  const explanation = explainPools(spec, pools, []);
  expect([explanation.reason, explanation.steps.map(({ name, finding }) => `${name} ${finding}`)]).toEqual([
    reason,
    steps,
  ]);
});

it.each([
  ["karpenter", "good", "KarpenterRefuses"],
  ["default-scheduler", "good", "NotYetClaimed"],
  ["karpenter", "tainted", "NotTolerated"],
] as const)("with FailedScheduling from %s, the pool %s gives %s", (component, pool, reason) => {
  const events = [{ reason: "FailedScheduling", source: { component }, message: "no zone" }] as Event[];
  expect(explainPools(spec, [POOLS[pool]], events).reason).toBe(reason);
});

it.each([
  ["ours", "reported"],
  ["unknown", "declared"],
])("in the cluster %s, finds a pool's objects by its class, and the %s provider", (clusterId, providerName) => {
  const [state] = buildPoolStates({
    nodePools: [buildNodePool("own-pool", "a", { nodeClassRef: { name: "workers" } })],
    machineClasses: ["other", "workers"].map((name) => ({ metadata: { name }, spec: { providerRef: "declared" } })),
    clusterId,
    reports: [
      { cluster: "theirs", name: "workers", provider: "foreign" },
      { cluster: "ours", name: "other", provider: "foreign" },
      { cluster: "ours", name: "workers", provider: "reported" },
    ],
    providers: ["foreign", "declared", "reported"].map((name) => ({ metadata: { name } })),
  } as PoolObjects);
  expect([state?.machineClass?.metadata.name, state?.provider?.metadata.name]).toEqual(["workers", providerName]);
});
