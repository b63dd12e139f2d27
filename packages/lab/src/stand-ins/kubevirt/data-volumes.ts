import type { Client } from "@nodeyard/kube";
import {
  DataVolumes,
  ownerReference,
  PersistentVolumeClaims,
  type VirtualMachine,
  VirtualMachines,
} from "@nodeyard/types";

/** What KubeVirt and CDI do for a VM's templates, less the import. Whether all the disks are ready. */
export async function fillDataVolumes(client: Client, vm: VirtualMachine): Promise<boolean> {
  let areReady = true;
  for (const { metadata: given, spec } of vm.spec.dataVolumeTemplates ?? []) {
    const metadata = { name: given.name, labels: given.labels, namespace: vm.metadata.namespace };
    const ownerReferences = [ownerReference(VirtualMachines, vm)];
    const volume = await client.ensure(DataVolumes, { metadata: { ...metadata, ownerReferences }, spec });
    if (volume.status?.phase === "Succeeded") continue;
    const { storageClassName, accessModes = ["ReadWriteOnce"], resources } = spec.storage ?? spec.pvc ?? {};
    const claim = await client.ensure(PersistentVolumeClaims, {
      metadata: { ...metadata, ownerReferences: [ownerReference(DataVolumes, volume)] },
      spec: {
        storageClassName,
        accessModes,
        resources: { requests: { storage: String(resources?.requests?.storage) } },
      },
    });
    if (claim.status?.phase !== "Bound") areReady = false;
    else await client.patch(DataVolumes, metadata, { status: { phase: "Succeeded" } }, { subresource: "status" });
  }
  return areReady;
}
