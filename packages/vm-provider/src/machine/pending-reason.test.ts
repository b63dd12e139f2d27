import { describe, expect, it } from "vitest";
import { explainPending } from "./pending-reason.ts";
import type { StartupState } from "./startup-state.ts";

const STALE = "0/4 nodes are available: pod has unbound immediate PersistentVolumeClaims.";
const scheduling = (message: string) => ({
  conditions: [{ type: "PodScheduled", status: "False", reason: "Unschedulable", message }],
});
const vm = {
  metadata: { creationTimestamp: "vm" },
  status: { printableStatus: "ErrorUnschedulable", ...scheduling(STALE) },
};
const pod = (status: object, nodeName?: string) => ({
  metadata: { creationTimestamp: "pod" },
  spec: { nodeName },
  status,
});
const disk = (phase: string, rest = {}) => [{ name: "d", claim: { status: { phase } }, ...rest }];
const unsynchronized = (reason: string, message: string) => ({
  status: { conditions: [{ type: "Synchronized", status: "False", reason, message }] },
});
const CLONE = "User system:serviceaccount:vms:default has insufficient permissions in clone source namespace images";

describe("a VM that is not running, and shows a stale scheduling message", () => {
  it.each<[string, object, string, string, string | undefined]>([
    ["has no disk yet", { disks: [{ name: "d" }] }, "WaitingForDisk", "to be created", "vm"],
    [
      "has an unbound disk",
      { launcher: pod(scheduling(STALE)), disks: disk("Pending") },
      "WaitingForDisk",
      "to be bound",
      undefined,
    ],
    [
      "has a disk that has just been bound",
      { launcher: pod(scheduling(STALE)), disks: disk("Bound") },
      "Starting",
      "is starting",
      undefined,
    ],
    [
      "has a disk that is being filled",
      { disks: disk("Pending", { dataVolume: { status: { phase: "ImportInProgress", progress: "40%" } } }) },
      "WaitingForDisk",
      "40%",
      undefined,
    ],
    [
      "has an import that has failed once",
      {
        disks: disk("Pending", {
          dataVolume: {
            status: {
              conditions: [
                { type: "Running", status: "False", reason: "Error", message: "reset", lastTransitionTime: "failure" },
              ],
            },
          },
        }),
      },
      "ImportFailed",
      "reset",
      "failure",
    ],
    [
      "fits no host, so that its disk waits for a consumer",
      { launcher: pod(scheduling("1 Insufficient cpu. preemption: no")), disks: disk("Pending") },
      "Unschedulable",
      "1 Insufficient cpu.",
      "pod",
    ],
    [
      "cannot pull its image",
      {
        launcher: pod(
          { initContainerStatuses: [{ state: { waiting: { reason: "ErrImagePull", message: "denied" } } }] },
          "h",
        ),
      },
      "ImagePullFailed",
      "on h: denied",
      "pod",
    ],
    [
      "cannot attach its disk yet",
      { launcher: pod({ phase: "Pending" }, "h"), warning: "not ready for workloads" },
      "Starting",
      "on h: not ready",
      undefined,
    ],
    [
      "has a device that is not permitted",
      { instance: { status: { conditions: [{ type: "Synchronized", status: "False", message: "not permitted" }] } } },
      "StartRefused",
      "not permitted",
      "vm",
    ],
    [
      "may not clone its disk",
      {
        vm: { ...vm, status: { conditions: [{ type: "Failure", status: "True", message: CLONE }] } },
        disks: [{ name: "d" }],
      },
      "StartRefused",
      "Allow system:serviceaccount:vms:default to create datavolumes/source in images.",
      "vm",
    ],
    [
      "has a clone that CDI refuses",
      { disks: [{ name: "d", dataVolume: {}, warning: "the target is smaller" }] },
      "ProvisioningFailed",
      "the target is smaller",
      "vm",
    ],
    [
      "has a QEMU that does not start",
      { launcher: pod({ phase: "Running" }, "h"), instance: unsynchronized("Synchronizing", "group 1 is not viable") },
      "StartRefused",
      "not viable. Enable passthrough",
      "vm",
    ],
    [
      "has got its pod after a refusal",
      { launcher: pod({}, "h"), instance: unsynchronized("FailedCreate", "exceeded quota") },
      "Starting",
      "on h.",
      undefined,
    ],
    [
      "keeps crashing",
      { vm: { ...vm, status: { printableStatus: "CrashLoopBackOff" } } },
      "CrashLoopBackOff",
      "crashes as it starts",
      "vm",
    ],
    ["has a pod that may not be read", {}, "Starting", "may be stale", undefined],
  ])("and %s says so", (...[, startup, reason, message, stuckSince]) => {
    const pending = explainPending({ vm, disks: [], ...startup } as unknown as StartupState);
    expect([pending.reason, pending.message, pending.stuckSince]).toEqual([
      reason,
      expect.stringContaining(message),
      stuckSince,
    ]);
    expect(pending.message).not.toMatch(/unbound immediate|preemption/);
  });
});
