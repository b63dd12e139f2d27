import { expect, it } from "vitest";
import { diagnoseOwnNode, type OwnNode } from "./own-node.ts";

const NOW = "2030-01-01T12:00:00Z";
const withConditions = (statuses: Record<string, string>) => ({
  conditions: Object.entries(statuses).map(([type, text]) => {
    const [status, reason] = text.split(" ");
    return { type, status, reason, message: `${type} message.` };
  }),
});
const buildNodeClaim = (conditions: Record<string, string> = {}, metadata = {}, spec = {}) => ({
  nodeClaim: {
    metadata: { name: "n", ...metadata },
    spec,
    status: withConditions({ Initialized: "True", ...conditions }),
  },
});
const buildPool = (disruption: object, spec = {}) => ({
  nodePool: {
    metadata: { name: "p" },
    spec: { template: { spec }, disruption: { consolidateAfter: "30s", ...disruption } },
  },
});
const buildClaim = (metadata: object, status = {}) => ({
  claim: { metadata: { namespace: "team", name: "m", ...metadata }, status },
});
const deleted = { deletionTimestamp: NOW };
const drifted = buildNodeClaim({ Drifted: "True TypeChanged" });
const pods = [{ metadata: { namespace: "a", name: "web" } }];
const daemons = [{ metadata: { name: "cni", ownerReferences: [{ kind: "DaemonSet" }] } }];
const blockers = [{ pod: "a/web", reason: "PodDisruptionBudget", budgets: ["pdb"] }];
const blockedAt = (lastTimestamp: string) => [{ reason: "DisruptionBlocked", message: "Nominated.", lastTimestamp }];
const zero = (budget: object) => buildPool({ budgets: [{ nodes: "0%", ...budget }] });

it.each<[string, object, string, RegExp]>([
  [
    "a dead shim",
    { outage: { reason: "ShimNotResponding", message: "Dead.", since: NOW }, blockers },
    "ShimNotResponding",
    /Dead.*2030/,
  ],
  ["no NodeClaim", { nodeClaim: undefined }, "NoNodeClaim", /restore/],
  ["a replacement on its way", buildNodeClaim({ DisruptionReason: "True Underutilized" }), "BeingReplaced", /cheaper/],
  ["a start-up that has not ended", buildNodeClaim({ Initialized: "Unknown" }), "NodeNotReady", /Initialized message/],
  [
    "a silent kubelet",
    { node: { metadata: {}, status: withConditions({ Ready: "Unknown" }) } },
    "NodeUnhealthy",
    /Ready message/,
  ],
  ["drift", drifted, "Drifted", /TypeChanged.*size/],
  ["a drift that it does not know", buildNodeClaim({ Drifted: "True constructor" }), "Drifted", /\(constructor\)\. /],
  ["drift and a budget", { ...drifted, blockers }, "DisruptionBlocked", /TypeChanged.*a\/web.*pdb/],
  [
    "drift, a budget and a grace period",
    { ...drifted, blockers, ...buildPool({}, { terminationGracePeriod: "1m" }) },
    "Drifted",
    /not begun/,
  ],
  ["drift and a zero budget for drift", { ...drifted, ...zero({ reasons: ["Drifted"] }) }, "PoolBudget", /allows 0/],
  ["a zero budget for another reason", zero({ reasons: ["Drifted"] }), "IdleTooBriefly", /30s/],
  ["a zero budget on a schedule", zero({ schedule: "@daily" }), "IdleTooBriefly", /30s/],
  [
    "pods in a WhenEmpty pool",
    { pods, ...buildPool({ consolidationPolicy: "WhenEmpty" }) },
    "InUse",
    /a\/web.*only empty/,
  ],
  ["only a DaemonSet's pod", { pods: daemons, ...buildNodeClaim({ Consolidatable: "True" }) }, "Idle", /no pod but/],
  ["a recent refusal of Karpenter", { pods, events: blockedAt("2030-01-01T11:59:00Z") }, "InUse", /Nominated/],
  ["an old refusal of Karpenter", { pods, events: blockedAt("2030-01-01T11:00:00Z") }, "InUse", /a\/web\.$/],
  ["a deleted NodeClaim", buildNodeClaim({}, deleted), "Removing", /was deleted/],
  [
    "an expiry",
    buildNodeClaim({}, { ...deleted, creationTimestamp: "2030-01-01T10:00:00Z" }, { expireAfter: "2h" }),
    "Removing",
    /expireAfter of 2h/,
  ],
  [
    "a deletion before its expiry",
    buildNodeClaim({}, { ...deleted, creationTimestamp: "2030-01-01T10:00:01Z" }, { expireAfter: "2h" }),
    "Removing",
    /was deleted/,
  ],
  [
    "a held drain after drift",
    { ...buildNodeClaim({ Drifted: "True PoolRemoved", DisruptionReason: "True Drifted" }, deleted), blockers },
    "DrainBlocked",
    /PoolRemoved.*pdb/,
  ],
  ["attached volumes", buildNodeClaim({ VolumesDetached: "Unknown" }, deleted), "VolumesAttached", /volumes/],
  ["a failed destroy", buildClaim(deleted, { reason: "DestroyFailed", message: "403" }), "DestroyFailed", /403/],
  [
    "a timeout",
    buildClaim({ ...deleted, annotations: { "nodeyard.dev/failure": "InitTimeout" } }),
    "Removing",
    /InitTimeout/,
  ],
])("a node with %s", (_, changes, ...[reason, cause]) => {
  const node = { metadata: { name: "m" }, status: withConditions({ Ready: "True" }) };
  const state = {
    node,
    pods: [],
    blockers: [],
    events: [],
    nowMs: Date.parse(NOW),
    ...buildNodeClaim(),
    ...buildPool({}),
  };
  expect(diagnoseOwnNode({ ...state, ...changes } as unknown as OwnNode)).toMatchObject({
    reason,
    cause: expect.stringMatching(cause),
  });
});
