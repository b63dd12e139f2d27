// Why a VM is not running yet. KubeVirt copies the scheduler's first message to the VM and never refreshes it, so the
// VM's own PodScheduled condition is never read.
import { type Condition, findCondition, type Pod, type VirtualMachine } from "@nodeyard/types";
import type { DiskState, StartupState } from "./startup-state.ts";

export interface PendingReason {
  reason: string;
  /** What follows "The VM namespace/name". */
  message: string;
  /** Absent while it is making progress. */
  stuckSince?: string;
}

const PULL_FAILURES = ["ErrImagePull", "ImagePullBackOff", "InvalidImageName"];

export function explainPending(startup: StartupState): PendingReason {
  const { vm, launcher, disks } = startup;
  const createdAt = vm.metadata.creationTimestamp;
  const diskReason = disks.map((disk) => explainDisk(disk, createdAt)).find(Boolean);
  // A disk that waits for its consumer is Pending because the pod is, and not the reverse.
  const pending =
    explainUnschedulable(launcher) ??
    explainVmFailure(startup) ??
    diskReason ??
    explainInstanceFailure(startup) ??
    explainLauncher(startup);
  if (pending) return pending;
  const state = vm.status?.printableStatus;
  if (state === "CrashLoopBackOff") {
    return { reason: state, message: "crashes as it starts. See its launcher pod's log.", stuckSince: createdAt };
  }
  const isLauncherUnreadable = state === "ErrorUnschedulable" && !launcher;
  const hint = " Its own message may be stale, and its launcher pod, which has the current one, cannot be read.";
  return { reason: "Starting", message: isLauncherUnreadable ? `is not scheduled yet.${hint}` : "is starting." };
}

/** The scheduler stops at an unbound disk before it looks at any host, so that message says nothing about hosts. */
export function explainUnschedulable(launcher: Pod | undefined): PendingReason | undefined {
  const { status, reason, message = "" } = (launcher && findCondition(launcher, "PodScheduled")) ?? {};
  const isAboutDisk = /unbound immediate PersistentVolumeClaims|persistentvolumeclaim "\S+" not found/.test(message);
  if (status !== "False" || reason !== "Unschedulable" || isAboutDisk) return undefined;
  const cause = message.replace(/ (no new claims to deallocate, )?preemption: .*/s, "");
  return { reason, message: `fits no host: ${cause}`, stuckSince: launcher?.metadata.creationTimestamp };
}

function explainDisk(
  { name, claim, dataVolume, warning }: DiskState,
  stuckSince: string | undefined,
): PendingReason | undefined {
  const [reason, waits] = ["WaitingForDisk", `waits for its disk ${name}`];
  const running = dataVolume && findCondition(dataVolume, "Running");
  const { phase, progress } = dataVolume?.status ?? {};
  if (phase === "Failed" || (running?.status === "False" && /Error|Failed/.test(running.reason ?? ""))) {
    // CDI retries, so an error late in a long import gets the whole grace period.
    const message = `${waits}, whose import fails: ${running?.message}`;
    return { reason: "ImportFailed", message, stuckSince: running?.lastTransitionTime ?? stuckSince };
  }
  if (phase?.endsWith("InProgress"))
    return { reason, message: `${waits}, which is being filled (${progress ?? "0%"}).` };
  if (warning) return { reason: "ProvisioningFailed", message: `${waits}: ${warning}`, stuckSince };
  if (!claim) return { reason, message: `${waits} to be created.`, stuckSince: dataVolume ? undefined : stuckSince };
  return claim.status?.phase === "Bound" ? undefined : { reason, message: `${waits} to be bound.` };
}

/** KubeVirt could not create the VM's DataVolumes or its instance, so no disk is being provisioned. */
function explainVmFailure({ vm }: StartupState): PendingReason | undefined {
  const failure = findCondition(vm, "Failure");
  return failure?.status === "True" ? explainStartRefused(vm, failure) : undefined;
}

/** KubeVirt could not create the pod, or QEMU does not start in it. */
function explainInstanceFailure({ vm, instance, launcher }: StartupState): PendingReason | undefined {
  const sync = instance && findCondition(instance, "Synchronized");
  const isStale = sync?.reason === "FailedPvcNotFound" || (launcher && sync?.reason === "FailedCreate");
  return sync?.status === "False" && !isStale ? explainStartRefused(vm, sync) : undefined;
}

function explainStartRefused(vm: VirtualMachine, { message = "", lastTransitionTime }: Condition): PendingReason {
  return {
    reason: "StartRefused",
    message: `cannot be started: ${message}${suggestFix(message)}`,
    stuckSince: lastTransitionTime ?? vm.metadata.creationTimestamp,
  };
}

function suggestFix(cause: string): string {
  const [, user, namespace] =
    /User (\S+) has insufficient permissions in clone source namespace (\S+)/.exec(cause) ?? [];
  if (user) return `. Allow ${user} to create datavolumes/source in ${namespace}.`;
  if (/group \d+ is not viable/.test(cause)) return ". Enable passthrough for every device of that IOMMU group.";
  return cause.includes("exceeded quota") ? ". Raise the quota." : "";
}

function explainLauncher({ launcher, warning }: StartupState): PendingReason | undefined {
  const host = launcher?.spec?.nodeName;
  if (!host) return undefined;
  const { initContainerStatuses = [], containerStatuses = [] } = launcher.status ?? {};
  const waiting = [...initContainerStatuses, ...containerStatuses].map(({ state }) => state?.waiting);
  const pull = waiting.find((state) => PULL_FAILURES.includes(state?.reason ?? ""));
  if (pull) {
    const message = `cannot pull an image on ${host}: ${pull.message}`;
    return { reason: "ImagePullFailed", message, stuckSince: launcher.metadata.creationTimestamp };
  }
  // Attaching fails for as long as Longhorn copies the image to the host, so no warning here is final.
  const detail = warning && launcher.status?.phase === "Pending" ? `: ${warning}` : ".";
  return { reason: "Starting", message: `is starting on ${host}${detail}` };
}
