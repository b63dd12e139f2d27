import type { Client } from "@nodeyard/kube";
import {
  buildOwnerReference,
  type DataVolume,
  DataVolumes,
  PersistentVolumeClaims,
  StorageProfiles,
  type VirtualMachine,
  VirtualMachines,
} from "@nodeyard/types";
import { isAllowed } from "../admission.ts";

/** A clone from another namespace is made in the name of the default ServiceAccount of the VM's. */
export async function findRefusedClone(
  client: Client,
  { metadata, spec }: VirtualMachine,
): Promise<string | undefined> {
  const username = `system:serviceaccount:${metadata.namespace}:default`;
  for (const { spec: disk } of spec.dataVolumeTemplates ?? []) {
    const { namespace = metadata.namespace } = disk.sourceRef ?? disk.source?.pvc ?? {};
    const access = {
      namespace,
      verb: "create",
      group: "cdi.kubevirt.io",
      resource: "datavolumes",
      subresource: "source",
    };
    if (namespace === metadata.namespace || (await isAllowed(client, { username }, access))) continue;
    return `Error encountered while creating DataVolumes: not authorized to create DataVolume: User ${username} has insufficient permissions in clone source namespace ${namespace}`;
  }
  return undefined;
}

/** What KubeVirt and CDI do for a VM's templates. Whether all the disks are ready. */
export async function fillDataVolumes(client: Client, vm: VirtualMachine): Promise<boolean> {
  let areReady = true;
  for (const {
    metadata: { name, labels },
    spec,
  } of vm.spec.dataVolumeTemplates ?? []) {
    const metadata = {
      name,
      labels,
      namespace: vm.metadata.namespace,
      ownerReferences: [buildOwnerReference(VirtualMachines, vm)],
    };
    if (!(await fillDataVolume(client, { metadata, spec }))) areReady = false;
  }
  return areReady;
}

/** What CDI does, less the import. Whether the disk is ready. */
export async function fillDataVolume(client: Client, wanted: DataVolume): Promise<boolean> {
  const volume = await client.ensure(DataVolumes, wanted);
  if (volume.status?.phase === "Succeeded") return true;
  const { namespace, name, labels } = volume.metadata;
  const { storageClassName, accessModes, resources } = wanted.spec.storage ?? wanted.spec.pvc ?? {};
  const profile = storageClassName ? await client.get(StorageProfiles, { name: storageClassName }) : undefined;
  const claim = await client.ensure(PersistentVolumeClaims, {
    metadata: { namespace, name, labels, ownerReferences: [buildOwnerReference(DataVolumes, volume)] },
    spec: {
      storageClassName,
      accessModes: accessModes ?? profile?.status?.claimPropertySets?.[0]?.accessModes ?? ["ReadWriteOnce"],
      resources: { requests: { storage: String(resources?.requests?.storage) } },
    },
  });
  if (claim.status?.phase !== "Bound") return false;
  await client.patch(DataVolumes, volume.metadata, { status: { phase: "Succeeded" } }, { subresource: "status" });
  return true;
}
