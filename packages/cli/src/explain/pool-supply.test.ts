import { describe, expect, it } from "vitest";
import type { Demand } from "./pool-check.ts";
import { checkPool, explainPools } from "./pools.ts";
import {
  buildDemand,
  buildEvent,
  buildPod,
  buildPool,
  buildUnschedulable,
  LARGE,
  secondsAgo,
  SMALL,
} from "./test-fixtures.ts";

const CONDITIONS = { booting: [], joined: ["Registered"], working: ["Registered", "Initialized"] };
function buildMachine(
  name: string,
  state: keyof typeof CONDITIONS,
  { age = 10, annotations = {}, status = {}, metadata = {} } = {},
) {
  const conditions = CONDITIONS[state].map((type) => ({ type, status: "True", lastTransitionTime: secondsAgo(age) }));
  const claim = {
    metadata: {
      namespace: "ns",
      name,
      creationTimestamp: secondsAgo(age),
      annotations: { "nodeyard.dev/node-claim-uid": name, ...annotations },
      ...metadata,
    },
    spec: { tenant: "t", pool: "a", typeRef: "small" },
    status: { conditions: [{ type: "Ready", status: "True" }], ...status },
  };
  return {
    claim,
    nodeClaim: { metadata: { name, uid: name }, spec: { nodeClassRef: { name: "a" } }, status: { conditions } },
  };
}
const having = (...machines: ReturnType<typeof buildMachine>[]) => ({
  claims: machines.map(({ claim }) => claim),
  nodeClaims: machines.map(({ nodeClaim }) => nodeClaim),
});
const [working, booting] = [buildMachine("old", "working", { age: 600 }), buildMachine("new", "booting")];
const slow = buildMachine("slow", "booting", { age: 600 });
const broken = buildMachine("broken", "booting", {
  status: { joinFailure: { step: "dns", reason: "NoDns", message: "none" } },
});
const deleted = { deletionTimestamp: secondsAgo(5) };
const kept = buildMachine("kept", "booting", {
  annotations: { "nodeyard.dev/failure": "JoinTimeout" },
  metadata: deleted,
});
const draining = buildMachine("draining", "working", { metadata: deleted });

const types = [SMALL, LARGE].map((type) => ({ ...type, cause: "limit", limit: "nodes" }));
const full = { reported: { types } };
const lastFailure = { reason: "JoinTimeout", claim: "gone", streak: { machines: 2 } };
const outage = (reason: string) => ({ reason, message: "Out.", fix: "" });
const [noShim, noProvider] = [
  { shimOutage: outage("KarpenterCrashing") },
  { providerOutage: outage("ProviderNotResponding") },
];

const fresh = buildDemand();
const refused = buildDemand("1", {}, { events: [buildEvent("FailedScheduling", "no", "karpenter")] });
const overdue = buildDemand("1", {}, { pod: buildPod({}, {}, buildUnschedulable("No.", 600)) });
const nominated = (name: string) => ({
  ...overdue,
  events: [buildEvent("Nominated", `nodeclaim/${name}`, "karpenter")],
});
const inZoneX = buildDemand("1", { nodeSelector: { "topology.kubernetes.io/zone": "x" } });
const backingOff = (age: number) => ({
  reported: { backoffs: [{ type: "small", zone: "x", reason: "OutOfStock", until: secondsAgo(age) }] },
});
const failing = (...causes: (string | undefined)[]) => ({
  reported: { types: [SMALL, LARGE].map((type, at) => ({ ...type, cause: causes[at] })) },
});

it.each<[string, Demand, Record<string, unknown>, string, string?]>([
  ["is full of working nodes", refused, { ...full, ...having(working) }, "LimitReached", "That limit is 1"],
  [
    "is full of them, after a failure",
    refused,
    { reported: { types, lastFailure }, ...having(working) },
    "LimitReached",
  ],
  ["is full of a node that drains", refused, { ...full, ...having(draining) }, "LimitReached"],
  [
    "is full, with one machine that boots for another pod",
    refused,
    { ...full, ...having(working, booting) },
    "LimitReached",
  ],
  ["is full, with one that may boot for this pod", fresh, { ...full, ...having(working, booting) }, "NotJoined"],
  ["is full of machines that have not joined", refused, { ...full, ...having(booting) }, "NotJoined", "logs ns/new"],
  [
    "is full of nodes that are not Ready yet",
    refused,
    { ...full, ...having(buildMachine("n", "joined")) },
    "NodeNotReady",
  ],
  [
    "is full, with one that is slow to join",
    refused,
    { ...full, ...having(working, slow) },
    "NotJoined",
    "logs ns/slow",
  ],
  [
    "is full, with one whose join has failed",
    refused,
    { ...full, ...having(working, booting, broken) },
    "JoinFailed",
    "NoDns",
  ],
  ["is full, with one that is kept", refused, { ...full, ...having(working, kept) }, "JoinTimeout", "logs ns/kept"],
  [
    "is full, with one that follows a timeout",
    refused,
    { reported: { types, lastFailure }, ...having(working, booting) },
    "JoinTimeout",
    "logs ns/gone",
  ],
  ["is static", overdue, { replicas: 1, ...having(working) }, "StaticPool"],
  ["is static, and has not joined", overdue, { replicas: 1, ...having(booting) }, "NotJoined"],
  ["has room", fresh, having(booting), "NotYetClaimed"],
  ["has room, and a machine that may be the pod's", overdue, having(booting), "NotJoined"],
  ["has room, and a machine for another pod", refused, having(booting), "KarpenterRefuses"],
  ["has room, and an old failure", refused, { reported: { lastFailure } }, "KarpenterRefuses"],
  ["has room, and has long claimed nothing", overdue, {}, "Unknown", "does not know"],
  ["boots the pod's machine", nominated("new"), { ...full, ...having(working, booting) }, "NotJoined"],
  ["has just got the pod's node", nominated("n"), { ...full, ...having(buildMachine("n", "working")) }, "NodeReady"],
  [
    "has long had the node that was meant for the pod",
    nominated("old"),
    { ...full, ...having(working) },
    "LimitReached",
  ],
  ["has machines that the user may not list", nominated("new"), { ...having(booting), claims: undefined }, "Unknown"],
  ["has another type that is available", fresh, failing("JoinTimeout"), "NotYetClaimed"],
  ["has no type that is available", fresh, failing("JoinTimeout", "InitTimeout"), "JoinTimeout"],
  ["lacks the cheapest type that fits", buildDemand("3"), failing("JoinTimeout", "InitTimeout"), "InitTimeout"],
  ["is in back-off in the pod's zone", inZoneX, backingOff(-30), "OutOfStock"],
  ["was in back-off in the pod's zone", inZoneX, backingOff(30), "NotYetClaimed"],
  ["is in back-off in one of the pod's zones", fresh, backingOff(-30), "NotYetClaimed"],
  ["has no MachineClass", fresh, { class: {} }, "NoShim"],
  ["has no Karpenter", fresh, noShim, "KarpenterCrashing"],
  [
    "has no Karpenter to register the pod's node",
    nominated("new"),
    { ...noShim, ...having(booting) },
    "KarpenterCrashing",
  ],
  ["has no provider", fresh, noProvider, "ProviderNotResponding"],
  [
    "has no provider, and would be full with one",
    refused,
    { ...noProvider, ...full, ...having(working) },
    "LimitReached",
  ],
  [
    "has no provider to remove a machine",
    refused,
    { ...noProvider, ...full, ...having(draining) },
    "ProviderNotResponding",
  ],
  ["has no provider, but the pod's machine runs", nominated("new"), { ...noProvider, ...having(booting) }, "NotJoined"],
])("a pool that %s", (_, demand, pool, ...[reason, text = ""]) => {
  const { explanation } = explainPools(demand, [buildPool(pool)]);
  expect([explanation.reason, `${explanation.cause} ${explanation.fix}`]).toEqual([
    reason,
    expect.stringContaining(text),
  ]);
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
    expect(checkPool(fresh, buildPool({ class: machineClass, provider })).diagnosis).toMatchObject({ reason, cause });
  });
});
