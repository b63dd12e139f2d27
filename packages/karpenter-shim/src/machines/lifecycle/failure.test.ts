import type { MachineClaim, NodeClaim } from "@nodeyard/types";
import { expect, it } from "vitest";
import {
  buildSettings,
  createRecordingClient,
  DELETED,
  fakeClaim,
  fakeLister,
  fakeNodeClaim,
  INITIALIZED,
  silentLog,
} from "../../test-fixtures.ts";
import type { Deadline } from "./deadline.ts";
import { FailureStep } from "./failure.ts";

const failed = fakeClaim({ status: { phase: "Failed", reason: "DiskLost" } });
const MARKED = "patch MachineClaim nodeyard.dev/failure";
const DRAIN = "patch MachineClaim nodeyard.dev/drain-timeout";
const timeout = { at: 0, timeoutMs: 1000, reason: "JoinTimeout" } as const;

it.for<[string, MachineClaim, NodeClaim, Deadline | undefined, string[]]>([
  [
    "fails before it joins is deleted without a drain",
    failed,
    fakeNodeClaim(),
    undefined,
    [
      MARKED,
      "back off DiskLost",
      "MachineFailed",
      "delete NodeClaim",
      "patch MachineClaim nodeyard.dev/skip-drain",
      "delete MachineClaim",
      "wake",
    ],
  ],
  [
    "fails after it has worked is left to Karpenter, with no back-off",
    failed,
    fakeNodeClaim(INITIALIZED),
    undefined,
    [MARKED, "MachineFailed", "delete NodeClaim", "wake"],
  ],
  [
    "is spot puts its type in back-off even after it has worked",
    { ...failed, spec: { ...failed.spec, capacityType: "spot" } },
    fakeNodeClaim(INITIALIZED),
    undefined,
    [MARKED, "back off DiskLost", "MachineFailed", "delete NodeClaim", "wake"],
  ],
  [
    "times out loses only the NodeClaim that was checked, and is drained",
    fakeClaim(),
    fakeNodeClaim(),
    timeout,
    [MARKED, "back off JoinTimeout", "JoinTimeout", "delete NodeClaim at 7", DRAIN, "delete MachineClaim", "wake"],
  ],
  [
    "is deleted on the host causes no back-off",
    fakeClaim({ metadata: DELETED }),
    fakeNodeClaim(),
    undefined,
    ["MachineDeleted", "delete NodeClaim", "wake"],
  ],
  ["Karpenter is already deleting is left alone", failed, fakeNodeClaim([], DELETED), undefined, []],
])("a machine that %s", async ([, claim, nodeClaim, missed, expected]) => {
  expect(await giveUp({ claim, nodeClaim }, missed)).toEqual(expected);
});

const KEPT = [MARKED, "keep", "back off JoinTimeout", "JoinTimeout", "delete NodeClaim at 7"];
const AFTER_KEEP = ["delete MachineClaim", "wake", "get Secret"];

it.for<[string, MachineClaim, NodeClaim, Deadline | undefined, string[]]>([
  ["is kept, and loses its token", fakeClaim(), fakeNodeClaim(), timeout, [...KEPT, DRAIN, ...AFTER_KEEP]],
  [
    "has had a node is still drained first",
    fakeClaim({ annotations: { drainTimeout: "600s" } }),
    fakeNodeClaim(),
    timeout,
    [...KEPT, ...AFTER_KEEP],
  ],
  [
    "has worked is not kept",
    failed,
    fakeNodeClaim(INITIALIZED),
    undefined,
    [MARKED, "MachineFailed", "delete NodeClaim", "wake"],
  ],
])("with keepFailedFor, a machine that %s", async ([, claim, nodeClaim, missed, expected]) => {
  const pool = buildSettings({ keepFailedFor: "1h" }).pools.get("pool");
  expect(await giveUp({ claim, nodeClaim, pool }, missed)).toEqual(expected);
});

async function giveUp(...parameters: Parameters<FailureStep["giveUp"]>) {
  const calls: string[] = [];
  const client = createRecordingClient(calls);
  const step = new FailureStep({
    host: client,
    tenant: client,
    settings: buildSettings(),
    nodes: fakeLister(),
    backoffs: { recordFailure: (_offering, reason) => calls.push(`back off ${reason}`) },
    keeper: {
      mark: async (claim) => {
        calls.push("keep");
        const annotations = { ...claim.metadata.annotations, "nodeyard.dev/keep-until": "2026-01-01T02:00:00Z" };
        return { ...claim, metadata: { ...claim.metadata, annotations } };
      },
    },
    provisioner: { wake: () => calls.push("wake") },
    events: { record: async (_resource, _object, { reason }) => void calls.push(reason) },
    machinesTotal: { inc: () => undefined },
    log: silentLog,
  });
  await step.giveUp(...parameters);
  return calls;
}
