import { ROOT_DISK } from "@nodeyard/auto-nodes/node-types";
import { type Client, hasCode } from "@nodeyard/kube";
import type { Machine } from "@nodeyard/provider";
import {
  DataVolumes,
  isDeleting,
  type KubeObject,
  PersistentVolumeClaims,
  type Resource,
  Secrets,
  toKey,
  VirtualMachineInstances,
  VirtualMachines,
} from "@nodeyard/types";
import { createLiveReader } from "../cluster/reader.ts";
import { getDiskName, getListScope, getSecretRef, isOwnedDisk } from "../template/ownership.ts";
import { hasDiskKind } from "./disk-kinds.ts";
import { findOwned } from "./find.ts";

/** A guest gets two minutes to shut down on Harvester, and its pod half a minute more. */
const STUCK_AFTER_MS = 200_000;

type Dependent = [Resource<KubeObject>, () => Promise<(KubeObject | undefined)[]>];

/** Deletes each kind of dependent only when the kinds before it are gone. Most are garbage-collected by then. */
export async function destroy(client: Client, machine: Machine, now = Date.now()): Promise<"going" | "gone"> {
  for (const [resource, read] of listDependents(client, machine)) {
    const remaining = (await read()).filter((object) => object !== undefined);
    for (const object of remaining) {
      if (isDeleting(object)) failIfStuck(resource, object, now);
      else await deleteDependent(client, resource, object);
    }
    if (remaining.length > 0) return "going";
  }
  const secret = await findOwned(client, Secrets, machine, getSecretRef(machine));
  if (secret) await client.delete(Secrets, secret.metadata);
  return "gone";
}

/**
 * The API server ignores a first finalizer that arrives while it deletes an object, and the controller that set it goes
 * on to create an instance or a disk. So only the version that was seen without one is deleted, and the next call
 * retries.
 */
async function deleteDependent(
  client: Client,
  resource: Resource<KubeObject>,
  { metadata }: KubeObject,
): Promise<void> {
  const resourceVersion = metadata.finalizers?.length ? undefined : metadata.resourceVersion;
  await client
    .delete(resource, metadata, { resourceVersion })
    .catch((error: unknown) => hasCode(error, 409) || Promise.reject(error));
}

/**
 * In the order of deletion. Disks are never taken from the VM's volumes, which include the tenant's hot-plugged ones.
 */
function listDependents(client: Client, machine: Machine): Dependent[] {
  const { location } = machine;
  const { namespace } = location;
  const byLabel = (resource: Resource<KubeObject>): Dependent => [
    resource,
    async () => (await client.list(resource, getListScope(machine))).filter((disk) => isOwnedDisk(disk, machine)),
  ];
  // Harvester does not label the clone of a CDI image. Only this claim can have chosen the name.
  const root = { namespace, name: getDiskName(machine, ROOT_DISK) };
  const imageDisk: Dependent = [PersistentVolumeClaims, async () => [await client.get(PersistentVolumeClaims, root)]];
  // For a CDI image Harvester creates a DataVolume, which would recreate the PVC.
  const byName = { namespace, fieldSelector: `metadata.name=${root.name}` };
  const clone: Dependent = [
    DataVolumes,
    async () => (await createLiveReader(client).read(DataVolumes, byName))?.list() ?? [],
  ];
  return [
    [VirtualMachines, async () => [await findOwned(client, VirtualMachines, machine)]],
    // The guest runs for as long as its instance exists, which can be longer than the VM does.
    [VirtualMachineInstances, async () => [await findOwned(client, VirtualMachineInstances, machine)]],
    ...(hasDiskKind(location, "dataVolume") ? [byLabel(DataVolumes), byLabel(PersistentVolumeClaims)] : []),
    ...(hasDiskKind(location, "image") ? [clone, imageDisk] : []),
  ];
}

function failIfStuck({ kind }: Resource<KubeObject>, { metadata }: KubeObject, now: number): void {
  if (now - Date.parse(metadata.deletionTimestamp ?? "") < STUCK_AFTER_MS) return;
  const finalizers = metadata.finalizers?.join(", ");
  throw new Error(
    `${kind} ${toKey(metadata)} has been terminating since ${metadata.deletionTimestamp}, held by ${finalizers}. See its events, and whether its host is up.`,
  );
}
