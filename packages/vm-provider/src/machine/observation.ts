// Turns the state of a VM into the reason and message of its claim. `subject` is "The VM namespace/name".
import { isIP } from "node:net";
import type { Observation } from "@nodeyard/provider";
import {
  HarvesterAnnotation,
  isConditionTrue,
  isDeleting,
  type MachineAddress,
  type VirtualMachine,
  type VirtualMachineInstance,
} from "@nodeyard/types";
import { GUEST_NODE_CREATOR } from "../template/virtual-machine.ts";
import type { DrainBlocker } from "./evacuation.ts";

const DRAIN_BLOCKER_TEXT: Record<DrainBlocker, string> = {
  NotMigratable: "cannot migrate",
  NoTargetHost: "cannot migrate, because no other host can take it",
  TargetNotStarted: "cannot migrate, because no target has started (a quota may not allow a second pod)",
  MigrationFailed: "has failed to migrate",
  ShutdownLabel: "is labelled to be shut down",
};

export function describeStopped(subject: string, { metadata, spec }: VirtualMachine, hasRun: boolean): Observation {
  const power = hasRun ? "Off" : undefined;
  const quota = spec.runStrategy === "Halted" && metadata.annotations?.[HarvesterAnnotation.exceededQuota];
  if (!quota) {
    return {
      state: "stopped",
      reason: "Stopped",
      message: `${subject} is off. Start it, or delete this claim.`,
      power,
    };
  }
  // Harvester never starts it again, so there is nothing to wait for.
  const fix = `Raise the quota of ${metadata.namespace}${hasRun ? ", and start the VM" : ""}.`;
  const message = `${subject} was halted by Harvester: ${quota}. ${fix}`;
  return { state: hasRun ? "stopped" : "failed", reason: "QuotaExceeded", message, power };
}

export function describeRunning(subject: string, instance: VirtualMachineInstance, isProtected = true): Observation {
  const { nodeName, migrationState: migration } = instance.status ?? {};
  const addresses = getAddresses(instance);
  const common = { power: "On", bootId: instance.metadata.uid, addresses } as const;
  if (isConditionTrue(instance, "Paused")) {
    return {
      ...common,
      state: "stopped",
      reason: "Paused",
      message: `${subject} is paused on ${nodeName}. Unpause it.`,
    };
  }
  if (migration && !migration.completed && !migration.failed) {
    const message = `${subject} is migrating from ${nodeName} to ${migration.targetNode ?? "another host"}.`;
    return { ...common, state: "running", reason: "Migrating", message };
  }
  const hint = addresses.length > 0 ? "" : " It shows no address yet, which on a VM network needs qemu-guest-agent.";
  const warning = isProtected
    ? ""
    : " A drain of its host may shut it down. Let the credentials list nodes, and get and create poddisruptionbudgets.";
  return {
    ...common,
    state: "running",
    reason: "Running",
    message: `${subject} runs on ${nodeName}.${hint}${warning}`,
  };
}

export function describeEvacuating(
  subject: string,
  instance: VirtualMachineInstance,
  blocker: DrainBlocker,
): Observation {
  const message = `${subject} ${DRAIN_BLOCKER_TEXT[blocker]}, and its host ${instance.status?.nodeName} is being drained. Its node is drained first.`;
  return { ...describeRunning(subject, instance), reason: "HostDraining", message, isEvacuating: true };
}

/** Only those of the VM's own networks: the guest agent also reports the guest's CNI devices and virtual IPs. */
export function getAddresses({ spec, status }: VirtualMachineInstance): MachineAddress[] {
  return (spec.networks ?? [{ name: "default" }]).flatMap((network) => {
    const { ipAddress, ipAddresses = [] } = status?.interfaces?.find(({ name }) => name === network.name) ?? {};
    const usable = [ipAddress ?? "", ...ipAddresses].filter((address) => !/^(fe80:|169\.254\.)/i.test(address));
    const firsts = [4, 6].flatMap((family) => usable.find((address) => isIP(address) === family) ?? []);
    return firsts.map((address) => ({ type: "InternalIP", address }));
  });
}

/** As each platform's cloud provider forms it. */
export function formatNativeId({ metadata }: VirtualMachine): string {
  const isHarvester = metadata.labels?.["harvesterhci.io/creator"] === GUEST_NODE_CREATOR;
  return isHarvester ? `harvester://${metadata.uid}` : `kubevirt://${metadata.name}`;
}

/** `Stopped` also shows for a moment after a VM is created. */
export function isVmStopped(vm: VirtualMachine, hasRun: boolean): boolean {
  const isStopped = ["Stopping", "Stopped"].includes(vm.status?.printableStatus ?? "");
  return isDeleting(vm) || vm.spec.runStrategy === "Halted" || (isStopped && hasRun);
}

/** For a VM that shows as stopped: its guest has ended, and KubeVirt will not start it again by itself. */
export function isStayingOff({ spec, status }: VirtualMachine, instance: VirtualMachineInstance | undefined): boolean {
  const phase = instance?.status?.phase;
  if (instance && phase !== "Succeeded" && phase !== "Failed") return false;
  if (status?.stateChangeRequests?.some(({ action }) => action === "Start")) return false;
  const isRestarted = spec.runStrategy === "Always" || (spec.runStrategy === "RerunOnFailure" && phase === "Failed");
  return !isRestarted && spec.running !== true;
}
