// Finds VMs by their labels and annotations, for when the host cluster has lost their claims and its ledger.
import { ROOT_DISK } from "@nodeyard/auto-nodes/node-types";
import type { Client } from "@nodeyard/kube";
import { type Location, type Machine, readClaim } from "@nodeyard/provider";
import {
  HarvesterAnnotation,
  type KubeObject,
  type NodeProvider,
  type VirtualMachine,
  VirtualMachines,
} from "@nodeyard/types";
import { getDiskName } from "../template/ownership.ts";
import { toDiskLocation } from "./disk-kinds.ts";

/** Confirms each cached VM with a live read. */
export async function readMachines(
  client: Client,
  cached: KubeObject[],
  provider: NodeProvider,
  clusterLocation: Location,
): Promise<Machine[]> {
  const machines: Machine[] = [];
  for (const { metadata } of cached) {
    const vm = await client.get(VirtualMachines, metadata);
    if (vm && vm.metadata.uid === metadata.uid) machines.push(describeMachine(vm, provider, clusterLocation));
  }
  return machines;
}

function describeMachine(vm: VirtualMachine, provider: NodeProvider, clusterLocation: Location): Machine {
  const { namespace = "", name, annotations = {} } = vm.metadata;
  const claim = readClaim(vm, provider);
  const root = getDiskName({ claim, location: { name } }, ROOT_DISK);
  const hasImageDisk = annotations[HarvesterAnnotation.disks]?.includes(`"${root}"`) ?? false;
  return { claim, location: { namespace, name, ...toDiskLocation(hasImageDisk, vm.spec), ...clusterLocation } };
}
