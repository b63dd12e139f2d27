import { findCondition, type Pod, type VirtualMachineInstance } from "@nodeyard/types";
import { explainUnschedulable } from "./pending-reason.ts";

/** Why a VM will not leave a draining host by live migration, so that its node must be drained and deleted. */
export type DrainBlocker = "NotMigratable" | "NoTargetHost" | "TargetNotStarted" | "MigrationFailed" | "ShutdownLabel";

export function isUnmigratable(instance: VirtualMachineInstance): boolean {
  return findCondition(instance, "LiveMigratable")?.status === "False";
}

/**
 * For an instance whose launcher pod was evicted. The timeout counts from the eviction, because KubeVirt retries with a
 * new target pod, and creates none if that would exceed a quota.
 */
export function findEvacuationBlocker(
  instance: VirtualMachineInstance,
  launcher: Pod | undefined,
  isOverdue: (since: string | undefined) => boolean,
): DrainBlocker | undefined {
  if (instance.spec.evictionStrategy === "External" || isUnmigratable(instance)) return "NotMigratable";
  const { startTimestamp, completed, failed } = instance.status?.migrationState ?? {};
  // KubeVirt has deadlines of its own for a migration that is copying.
  if (startTimestamp && !completed && !failed) return undefined;
  const noTarget = explainUnschedulable(launcher);
  if (!isOverdue(findCondition(instance, "EvictionRequested")?.lastTransitionTime ?? noTarget?.stuckSince))
    return undefined;
  if (noTarget) return "NoTargetHost";
  return failed ? "MigrationFailed" : "TargetNotStarted";
}
