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
    "times out loses only the NodeClaim that was checked, and is drained",
    fakeClaim(),
    fakeNodeClaim(),
    timeout,
    [
      MARKED,
      "back off JoinTimeout",
      "JoinTimeout",
      "delete NodeClaim at 7",
      "patch MachineClaim nodeyard.dev/drain-timeout",
      "delete MachineClaim",
      "wake",
    ],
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
  const calls: string[] = [];
  const client = createRecordingClient(calls);
  const step = new FailureStep({
    host: client,
    tenant: client,
    settings: buildSettings(),
    nodes: fakeLister(),
    backoffs: { recordFailure: (_offering, reason) => calls.push(`back off ${reason}`) },
    provisioner: { wake: () => calls.push("wake") },
    events: { record: async (_resource, _object, { reason }) => void calls.push(reason) },
    machinesTotal: { inc: () => undefined },
    log: silentLog,
  });
  await step.giveUp({ claim, nodeClaim }, missed);
  expect(calls).toEqual(expected);
});
