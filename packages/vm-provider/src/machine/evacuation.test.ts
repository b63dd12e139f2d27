import type { Pod, VirtualMachineInstance } from "@nodeyard/types";
import { expect, it } from "vitest";
import { findEvacuationBlocker } from "./evacuation.ts";

const evicted = (lastTransitionTime: string) => ({ type: "EvictionRequested", status: "True", lastTransitionTime });
const [early, late] = [{ conditions: [evicted("just now")] }, { conditions: [evicted("long ago")] }];
const target = (creationTimestamp: string) =>
  ({
    metadata: { creationTimestamp },
    status: { conditions: [{ type: "PodScheduled", status: "False", reason: "Unschedulable" }] },
  }) as Pod;

it.each<[string, object, Pod | undefined, string | undefined]>([
  ["has just been evicted", early, target("just now"), undefined],
  ["has no target pod", late, undefined, "TargetNotStarted"],
  ["has its third target pod that fits nowhere", late, target("just now"), "NoTargetHost"],
  ["has a target that fits nowhere, and no time of eviction", {}, target("long ago"), "NoTargetHost"],
  [
    "has a target that never gets ready",
    { ...late, migrationState: { targetNode: "b" } },
    undefined,
    "TargetNotStarted",
  ],
  ["keeps failing", { ...late, migrationState: { startTimestamp: "t", failed: true } }, undefined, "MigrationFailed"],
  [
    "migrated once before",
    { ...late, migrationState: { startTimestamp: "t", completed: true } },
    undefined,
    "TargetNotStarted",
  ],
  ["is still copying", { ...late, migrationState: { startTimestamp: "t" } }, undefined, undefined],
  ["is not migratable", { conditions: [{ type: "LiveMigratable", status: "False" }] }, undefined, "NotMigratable"],
])("the drain blocker of an evicted instance that %s", (...[, status, launcher, expected]) => {
  const instance = { spec: { evictionStrategy: "LiveMigrateIfPossible" }, status } as VirtualMachineInstance;
  const blocker = findEvacuationBlocker(instance, launcher, (since) => since === "long ago");
  expect(blocker).toBe(expected);
});
