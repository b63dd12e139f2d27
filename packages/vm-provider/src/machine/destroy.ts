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
import type { Blueprint } from "../blueprint/blueprint.ts";
import { diskNameOf, isOwnDisk, scopeOf, secretRefOf } from "../blueprint/marks.ts";
import { ROOT } from "../blueprint/root-disk.ts";
import { liveSurvey } from "../site/survey.ts";
import { find } from "./find.ts";

/** A guest gets two minutes to shut down on Harvester, and its pod half a minute more. */
const STUCK_AFTER_MS = 200_000;

type Part = [Resource<KubeObject>, () => Promise<(KubeObject | undefined)[]>];

/** For the location, so that a VM without disks of a kind needs no rights on that kind. */
export function diskKindsOf({ imageDisk, template }: Blueprint): string {
  return [imageDisk && "image", template.spec.dataVolumeTemplates?.length && "dataVolume"].filter(Boolean).join();
}

/** Each part goes only when those before it have, and normally by itself. */
export async function destroy(client: Client, machine: Machine, now = Date.now()): Promise<"going" | "gone"> {
  for (const [resource, look] of partsOf(client, machine)) {
    const left = (await look()).filter((object) => object !== undefined);
    for (const object of left) {
      if (isDeleting(object)) checkProgress(resource, object, now);
      else await deletePart(client, resource, object);
    }
    if (left.length > 0) return "going";
  }
  const secret = await find(client, Secrets, machine, secretRefOf(machine));
  if (secret) await client.delete(Secrets, secret.metadata);
  return "gone";
}

/**
 * The API server ignores a first finalizer that arrives while it deletes an object, and the controller that set it goes
 * on to make an instance or a disk. So only the version that was seen without one is deleted, and the next call retries.
 */
async function deletePart(client: Client, resource: Resource<KubeObject>, { metadata }: KubeObject): Promise<void> {
  const resourceVersion = metadata.finalizers?.length ? undefined : metadata.resourceVersion;
  await client
    .delete(resource, metadata, { resourceVersion })
    .catch((error: unknown) => hasCode(error, 409) || Promise.reject(error));
}

/** Disks are never taken from the VM's volumes, where the tenant's hot-plugged ones are too. */
function partsOf(client: Client, machine: Machine): Part[] {
  const { namespace, disks = "" } = machine.location;
  const labelled = (resource: Resource<KubeObject>): Part => [
    resource,
    async () => (await client.list(resource, scopeOf(machine))).filter((disk) => isOwnDisk(disk, machine)),
  ];
  // Harvester does not label the clone of a CDI image. Only this claim can have chosen the name.
  const root = { namespace, name: diskNameOf(machine, ROOT) };
  const imageDisk: Part = [PersistentVolumeClaims, async () => [await client.get(PersistentVolumeClaims, root)]];
  // For such an image it makes a DataVolume, which would bring the PVC back.
  const byName = { namespace, fieldSelector: `metadata.name=${root.name}` };
  const clone: Part = [DataVolumes, async () => (await liveSurvey(client).read(DataVolumes, byName))?.list() ?? []];
  return [
    [VirtualMachines, async () => [await find(client, VirtualMachines, machine)]],
    // The guest runs for as long as its instance exists, which can be longer than the VM does.
    [VirtualMachineInstances, async () => [await find(client, VirtualMachineInstances, machine)]],
    ...(disks.includes("dataVolume") ? [labelled(DataVolumes), labelled(PersistentVolumeClaims)] : []),
    ...(disks.includes("image") ? [clone, imageDisk] : []),
  ];
}

function checkProgress({ kind }: Resource<KubeObject>, { metadata }: KubeObject, now: number): void {
  if (now - Date.parse(metadata.deletionTimestamp ?? "") < STUCK_AFTER_MS) return;
  const holders = metadata.finalizers?.join(", ");
  throw new Error(
    `${kind} ${toKey(metadata)} has been terminating since ${metadata.deletionTimestamp}, held by ${holders}. See its events, and whether its host is up.`,
  );
}
