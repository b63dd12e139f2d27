import { findCondition, type Pod, type VirtualMachineInstance } from "@nodeyard/types";
import { explainUnschedulable } from "./pending-reason.ts";

export function isUnmigratable(instance: VirtualMachineInstance): boolean {
  return findCondition(instance, "LiveMigratable")?.status === "False";
}

/**
 * Why an instance whose host is being drained will not leave it, as what follows "The VM namespace/name".
 * The time counts from the eviction: KubeVirt retries with a new target pod, and past a quota it makes none.
 */
export function findEvacuationBlocker(
  instance: VirtualMachineInstance,
  launcher: Pod | undefined,
  isOverdue: (since: string | undefined) => boolean,
): string | undefined {
  if (instance.spec.evictionStrategy === "External" || isUnmigratable(instance)) return "cannot migrate";
  const { startTimestamp, completed, failed } = instance.status?.migrationState ?? {};
  // KubeVirt has deadlines of its own for a migration that is copying.
  if (startTimestamp && !completed && !failed) return undefined;
  const noTarget = explainUnschedulable(launcher);
  if (!isOverdue(findCondition(instance, "EvictionRequested")?.lastTransitionTime ?? noTarget?.stuckSince))
    return undefined;
  if (noTarget) return "cannot migrate, because no other host can take it";
  return failed
    ? "has failed to migrate"
    : "cannot migrate, because no target has started (a quota may not allow a second pod)";
}
