import { hasEphemeralRoot } from "@nodeyard/auto-nodes/node-types";
import type { Client } from "@nodeyard/kube";
import type { Machine, Observation } from "@nodeyard/provider";
import {
  MACHINE_LOST,
  toKey,
  type VirtualMachine,
  type VirtualMachineInstance,
  VirtualMachineInstances,
  VirtualMachines,
} from "@nodeyard/types";
import type { ClusterReader } from "../cluster/reader.ts";
import { ALL_HOSTS, Hosts } from "../preflight/hosts.ts";
import { getVmRef } from "../template/ownership.ts";
import { findEvacuationBlocker } from "./evacuation.ts";
import { ensureDrainProtection } from "./eviction-guard.ts";
import { findOwned } from "./find.ts";
import { findHostDrainBlocker } from "./host-drain.ts";
import {
  describeEvacuating,
  describeRunning,
  describeStopped,
  formatNativeId,
  isStayingOff,
  isVmStopped,
} from "./observation.ts";
import { explainPending } from "./pending-reason.ts";
import { findLauncherPod, readStartupState } from "./startup-state.ts";

export async function observe(
  client: Client,
  machine: Machine,
  graceMs: number,
  reader: ClusterReader,
): Promise<Observation> {
  const [vm, instance] = await Promise.all([
    findOwned(client, VirtualMachines, machine),
    findOwned(client, VirtualMachineInstances, machine),
  ]);
  if (!vm) {
    return {
      state: "absent",
      reason: MACHINE_LOST,
      message: `The VM ${toKey(getVmRef(machine))} was deleted by someone else. Delete this claim.`,
    };
  }
  const observation = await observeVm({ client, reader, graceMs }, machine, vm, instance);
  // An ID gives the machine a Node at once, which KubeVirt's cloud provider deletes for as long as the VM has no instance.
  return instance && machine.claim.spec.nativeProviderID
    ? { ...observation, providerId: formatNativeId(vm) }
    : observation;
}

async function observeVm(
  { client, reader, graceMs }: { client: Client; reader: ClusterReader; graceMs: number },
  machine: Machine,
  vm: VirtualMachine,
  instance: VirtualMachineInstance | undefined,
): Promise<Observation> {
  const subject = `The VM ${toKey(getVmRef(machine))}`;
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
    const isProtected = await ensureDrainProtection(client, vm, instance, hosts !== undefined);
    const blocker =
      findHostDrainBlocker(instance, hosts ?? []) ??
      (isEvicted ? findEvacuationBlocker(instance, await findLauncherPod(client, machine), isOverdue) : undefined);
    if (!blocker) return { ...describeRunning(subject, instance, isProtected), isUnsettled: isEvicted };
    return describeEvacuating(subject, instance, blocker);
  }

  if (isVmStopped(vm, lastBoot !== undefined))
    return { ...describeStopped(subject, vm, lastBoot !== undefined), isUnsettled: !isStayingOff(vm, instance) };
  const pending = explainPending(await readStartupState(client, machine, vm, instance));
  // A VM that has run is a node, and only the shim can decide to replace that.
  const state = !lastBoot && isOverdue(pending.stuckSince) ? "failed" : "starting";
  return {
    state,
    reason: pending.reason,
    message: `${subject} ${pending.message}`,
    power: lastBoot ? "Off" : undefined,
  };
}
