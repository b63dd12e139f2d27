import type { VmTemplate } from "@nodeyard/auto-nodes/node-types";
import type { Client } from "@nodeyard/kube";
import { getOwnerLabels, isOwned, type Machine, PermanentFailure } from "@nodeyard/provider";
import { type KubeObject, type Labels, type Resource, Secrets, toKey, VirtualMachines } from "@nodeyard/types";
import { classifyCreateError } from "../cluster/create-error.ts";
import { createLiveReader } from "../cluster/reader.ts";
import { getSecretRef, getVmRef } from "../template/ownership.ts";
import { buildVirtualMachine } from "../template/virtual-machine.ts";

/** The Secret comes first, so that the launcher pod never waits for it. */
export async function build(
  client: Client,
  machine: Machine,
  getTemplate: () => VmTemplate,
  { userdata, annotations }: { userdata: string; annotations: Labels },
): Promise<void> {
  // After a restart the VM may already exist. Later changes to its type or image then do not matter.
  const existing = await client.get(VirtualMachines, getVmRef(machine));
  if (existing) return checkOwner(VirtualMachines, existing, machine);
  if (!userdata) throw new PermanentFailure("NoUserData", "The join Secret has no key userdata, which a VM needs.");

  const vm = await buildVirtualMachine(machine, getTemplate(), createLiveReader(client));
  vm.metadata.annotations = { ...vm.metadata.annotations, ...annotations };
  const metadata = { ...getSecretRef(machine), labels: getOwnerLabels(machine) };
  await ensureOwned(client, Secrets, { metadata, stringData: { userdata } }, machine);
  await ensureOwned(client, VirtualMachines, vm, machine);
}

async function ensureOwned<T extends KubeObject>(
  client: Client,
  resource: Resource<T>,
  object: T,
  machine: Machine,
): Promise<void> {
  const stored = await client.ensure(resource, object).catch((error: unknown) => {
    throw classifyCreateError(error, resource, object.metadata.namespace) ?? error;
  });
  checkOwner(resource, stored, machine);
}

function checkOwner(resource: Resource<KubeObject>, object: KubeObject, machine: Machine): void {
  if (isOwned(object, machine)) return;
  throw new PermanentFailure(
    "NameTaken",
    `${resource.kind} ${toKey(object.metadata)} exists, and is not this claim's.`,
  );
}
