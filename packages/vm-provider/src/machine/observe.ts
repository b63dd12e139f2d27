import { isIP } from "node:net";
import type { Client } from "@nodeyard/kube";
import type { Machine, Observation } from "@nodeyard/provider";
import {
  HarvesterAnnotation,
  isConditionTrue,
  isDeleting,
  MACHINE_LOST,
  type MachineAddress,
  toKey,
  type VirtualMachine,
  type VirtualMachineInstance,
  VirtualMachineInstances,
  VirtualMachines,
} from "@nodeyard/types";
import type { ClusterReader } from "../cluster/reader.ts";
import { ALL_HOSTS, Hosts } from "../preflight/hosts.ts";
import { getVmRef } from "../template/ownership.ts";
import { hasEphemeralRoot } from "../template/root-disk.ts";
import { findEvacuationBlocker } from "./evacuation.ts";
import { guardInstance } from "./eviction-guard.ts";
import { find } from "./find.ts";
import { findHostDrainBlocker } from "./host-drain.ts";
import { explainPending } from "./pending-reason.ts";
import { findLauncherPod, readStartupState } from "./startup-state.ts";

export async function observe(
  client: Client,
  machine: Machine,
  graceMs: number,
  reader: ClusterReader,
): Promise<Observation> {
  const [vm, instance] = await Promise.all([
    find(client, VirtualMachines, machine),
    find(client, VirtualMachineInstances, machine),
  ]);
  const subject = `The VM ${toKey(getVmRef(machine))}`;
  if (!vm) {
    return {
      state: "absent",
      reason: MACHINE_LOST,
      message: `${subject} was deleted by someone else. Delete this claim.`,
    };
  }
  const isOverdue = (since: string | undefined): boolean => !!since && Date.now() - Date.parse(since) > graceMs;
  const lastBoot = machine.claim.status?.bootId;

  if (instance?.status?.phase === "Running") {
    if (lastBoot && lastBoot !== instance.metadata.uid && hasEphemeralRoot(vm.spec.template.spec)) {
      const message = `${subject} restarted on a blank container disk, so it cannot join again. Set diskSize for disks that last.`;
      return { state: "failed", reason: "DiskLost", message, power: "On" };
    }
    const { evacuationNodeName, nodeName: host } = instance.status;
    const isEvicted = !!host && evacuationNodeName === host;
    const hosts = (await reader.read(Hosts, ALL_HOSTS))?.list();
    const isGuarded = await guardInstance(client, vm, instance, hosts !== undefined);
    const blocker =
      findHostDrainBlocker(instance, hosts ?? []) ??
      (isEvicted ? findEvacuationBlocker(instance, await findLauncherPod(client, machine), isOverdue) : undefined);
    if (!blocker) return { ...describeRunning(subject, instance, isGuarded), isUnsettled: isEvicted };
    const message = `${subject} ${blocker}, and its host ${host} is being drained. Its node is drained first.`;
    return { ...describeRunning(subject, instance), reason: "HostDraining", message, isEvacuating: true };
  }

  if (isVmStopped(vm, lastBoot !== undefined)) return describeStopped(subject, vm, lastBoot !== undefined);
  const pending = explainPending(await readStartupState(client, machine, vm, instance));
  // A VM that has run is a node, and only the tenant's side can tell whether to give that up.
  const state = !lastBoot && isOverdue(pending.stuckSince) ? "failed" : "starting";
  return {
    state,
    reason: pending.reason,
    message: `${subject} ${pending.message}`,
    power: lastBoot ? "Off" : undefined,
  };
}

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

export function describeRunning(subject: string, instance: VirtualMachineInstance, isGuarded = true): Observation {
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
  const warning = isGuarded
    ? ""
    : " A drain of its host may shut it down. Let the credentials list nodes, and get and create poddisruptionbudgets.";
  return {
    ...common,
    state: "running",
    reason: "Running",
    message: `${subject} runs on ${nodeName}.${hint}${warning}`,
  };
}

/** By the names of the VM's networks. The guest agent also reports the guest's CNI devices, and its virtual IPs. */
export function getAddresses({ spec, status }: VirtualMachineInstance): MachineAddress[] {
  return (spec.networks ?? [{ name: "default" }]).flatMap((network) => {
    const { ipAddress, ipAddresses = [] } = status?.interfaces?.find(({ name }) => name === network.name) ?? {};
    const usable = [ipAddress ?? "", ...ipAddresses].filter((address) => !/^(fe80:|169\.254\.)/i.test(address));
    const firsts = [4, 6].flatMap((family) => usable.find((address) => isIP(address) === family) ?? []);
    return firsts.map((address) => ({ type: "InternalIP", address }));
  });
}

/** `Stopped` also shows for a moment after a VM is made. */
function isVmStopped(vm: VirtualMachine, hasRun: boolean): boolean {
  const isStopped = ["Stopping", "Stopped"].includes(vm.status?.printableStatus ?? "");
  return isDeleting(vm) || vm.spec.runStrategy === "Halted" || (isStopped && hasRun);
}
