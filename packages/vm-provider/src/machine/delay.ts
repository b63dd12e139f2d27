// Why a VM is not running yet. KubeVirt copies the scheduler's first complaint to the VM and never refreshes it, so the
// VM's own PodScheduled condition is never read.
import { type Condition, findCondition, type Pod, type VirtualMachine } from "@nodeyard/types";
import type { DiskState, Evidence } from "./evidence.ts";

export interface Delay {
  reason: string;
  /** What follows "The VM namespace/name". */
  message: string;
  /** Absent while it is making progress. */
  stuckSince?: string;
}

const PULL_FAILURES = ["ErrImagePull", "ImagePullBackOff", "InvalidImageName"];

export function delayOf(evidence: Evidence): Delay {
  const { vm, launcher, disks } = evidence;
  const createdAt = vm.metadata.creationTimestamp;
  const ofDisks = disks.map((disk) => diskDelay(disk, createdAt)).find(Boolean);
  // A disk that waits for its consumer is Pending because the pod is, and not the reverse.
  const delay =
    unschedulable(launcher) ?? vmFailure(evidence) ?? ofDisks ?? instanceFailure(evidence) ?? launcherDelay(evidence);
  if (delay) return delay;
  const state = vm.status?.printableStatus;
  if (state === "CrashLoopBackOff") {
    return { reason: state, message: "crashes as it starts. See its launcher pod's log.", stuckSince: createdAt };
  }
  const isBlind = state === "ErrorUnschedulable" && !launcher;
  const hint = " Its own message may be stale, and its launcher pod, which has the current one, cannot be read.";
  return { reason: "Starting", message: isBlind ? `is not scheduled yet.${hint}` : "is starting." };
}

/** The scheduler stops at an unbound disk before it looks at any host, so that complaint says nothing about hosts. */
export function unschedulable(launcher: Pod | undefined): Delay | undefined {
  const { status, reason, message = "" } = (launcher && findCondition(launcher, "PodScheduled")) ?? {};
  const isAboutDisk = /unbound immediate PersistentVolumeClaims|persistentvolumeclaim "\S+" not found/.test(message);
  if (status !== "False" || reason !== "Unschedulable" || isAboutDisk) return undefined;
  const cause = message.replace(/ (no new claims to deallocate, )?preemption: .*/s, "");
  return { reason, message: `fits no host: ${cause}`, stuckSince: launcher?.metadata.creationTimestamp };
}

function diskDelay(
  { name, claim, dataVolume, complaint }: DiskState,
  stuckSince: string | undefined,
): Delay | undefined {
  const [reason, waits] = ["WaitingForDisk", `waits for its disk ${name}`];
  const work = dataVolume && findCondition(dataVolume, "Running");
  const { phase, progress } = dataVolume?.status ?? {};
  if (phase === "Failed" || (work?.status === "False" && /Error|Failed/.test(work.reason ?? ""))) {
    // CDI tries again, so a stumble late in a long import gets the whole grace period.
    const message = `${waits}, whose import fails: ${work?.message}`;
    return { reason: "ImportFailed", message, stuckSince: work?.lastTransitionTime ?? stuckSince };
  }
  if (phase?.endsWith("InProgress"))
    return { reason, message: `${waits}, which is being filled (${progress ?? "0%"}).` };
  if (complaint) return { reason: "ProvisioningFailed", message: `${waits}: ${complaint}`, stuckSince };
  if (!claim) return { reason, message: `${waits} to be made.`, stuckSince: dataVolume ? undefined : stuckSince };
  return claim.status?.phase === "Bound" ? undefined : { reason, message: `${waits} to be bound.` };
}

/** KubeVirt could not make the VM's DataVolumes or its instance, so no disk is on its way. */
function vmFailure({ vm }: Evidence): Delay | undefined {
  const failure = findCondition(vm, "Failure");
  return failure?.status === "True" ? refusal(vm, failure) : undefined;
}

/** KubeVirt could not make the pod, or QEMU does not start in it. */
function instanceFailure({ vm, instance, launcher }: Evidence): Delay | undefined {
  const sync = instance && findCondition(instance, "Synchronized");
  const isPast = sync?.reason === "FailedPvcNotFound" || (launcher && sync?.reason === "FailedCreate");
  return sync?.status === "False" && !isPast ? refusal(vm, sync) : undefined;
}

function refusal(vm: VirtualMachine, { message = "", lastTransitionTime }: Condition): Delay {
  return {
    reason: "StartRefused",
    message: `cannot be started: ${message}${fixFor(message)}`,
    stuckSince: lastTransitionTime ?? vm.metadata.creationTimestamp,
  };
}

function fixFor(cause: string): string {
  const [, user, namespace] =
    /User (\S+) has insufficient permissions in clone source namespace (\S+)/.exec(cause) ?? [];
  if (user) return `. Allow ${user} to create datavolumes/source in ${namespace}.`;
  if (/group \d+ is not viable/.test(cause)) return ". Enable passthrough for every device of that IOMMU group.";
  return cause.includes("exceeded quota") ? ". Raise the quota." : "";
}

function launcherDelay({ launcher, complaint }: Evidence): Delay | undefined {
  const host = launcher?.spec?.nodeName;
  if (!host) return undefined;
  const { initContainerStatuses = [], containerStatuses = [] } = launcher.status ?? {};
  const waiting = [...initContainerStatuses, ...containerStatuses].map(({ state }) => state?.waiting);
  const pull = waiting.find((state) => PULL_FAILURES.includes(state?.reason ?? ""));
  if (pull) {
    const message = `cannot pull an image on ${host}: ${pull.message}`;
    return { reason: "ImagePullFailed", message, stuckSince: launcher.metadata.creationTimestamp };
  }
  // Attaching fails for as long as Longhorn copies the image to the host, so no complaint here is final.
  const detail = complaint && launcher.status?.phase === "Pending" ? `: ${complaint}` : ".";
  return { reason: "Starting", message: `is starting on ${host}${detail}` };
}
