import { type Client, hasFinalizer, setFinalizer } from "@nodeyard/kube";
import {
  HarvesterAnnotation,
  HarvesterImages,
  isDeleting,
  type PersistentVolumeClaim,
  PersistentVolumeClaims,
  refOf,
  type VirtualMachine,
  VirtualMachines,
} from "@nodeyard/types";

const finalizer = "wrangler.cattle.io/VMController.CleanupPVCAndSnapshot";

/** Like Harvester, it makes disks that nothing owns, and deletes only those that the VM's other annotation lists. */
export async function tendDisks(client: Client, vm: VirtualMachine): Promise<void> {
  const { namespace, annotations = {} } = vm.metadata;
  if (isDeleting(vm)) {
    if (!hasFinalizer(vm, finalizer)) return;
    for (const name of annotations[HarvesterAnnotation.removedDisks]?.split(",") ?? []) {
      await client.delete(PersistentVolumeClaims, { namespace, name });
    }
    await setFinalizer(client, VirtualMachines, vm, { finalizer, isPresent: false });
    return;
  }
  await setFinalizer(client, VirtualMachines, vm, { finalizer, isPresent: true });
  for (const disk of JSON.parse(annotations[HarvesterAnnotation.disks] ?? "[]") as PersistentVolumeClaim[]) {
    const image = disk.metadata.annotations?.[HarvesterAnnotation.image];
    // A disk of an unknown image is skipped without a word.
    if (image && !(await client.get(HarvesterImages, refOf(image)))) continue;
    await client.ensure(PersistentVolumeClaims, { ...disk, metadata: { ...disk.metadata, namespace } });
  }
}
