import { type Client, hasFinalizer, setFinalizer } from "@nodeyard/kube";
import {
  getAmount,
  HarvesterAnnotation,
  HarvesterImages,
  isDeleting,
  parseKey,
  type PersistentVolumeClaim,
  PersistentVolumeClaims,
  ResourceQuotas,
  type VirtualMachine,
  VirtualMachines,
} from "@nodeyard/types";
import { buildDenial, isAllowed, type User } from "../admission.ts";
import { fillDataVolume } from "../kubevirt/data-volumes.ts";

const finalizer = "wrangler.cattle.io/VMController.CleanupPVCAndSnapshot";

/** On the quota that Rancher keeps for a project's namespace. */
const RANCHER_QUOTA = "resourcequota.management.cattle.io/default-resource-quota";

function parseDisks({ metadata }: VirtualMachine): PersistentVolumeClaim[] {
  return JSON.parse(metadata.annotations?.[HarvesterAnnotation.disks] ?? "[]") as PersistentVolumeClaim[];
}

/** What Harvester's validator demands of a new VM's disks. */
export async function checkDisks(client: Client, vm: VirtualMachine, user: User): Promise<void> {
  let size = 0n;
  for (const { metadata, spec } of parseDisks(vm)) {
    size += getAmount(spec?.resources?.requests ?? {}, "storage");
    const image = metadata.annotations?.[HarvesterAnnotation.image];
    const access = image && {
      ...parseKey(image),
      verb: "get",
      group: "harvesterhci.io",
      resource: HarvesterImages.plural,
    };
    if (access && !(await isAllowed(client, user, access)))
      throw buildDenial(422, `user "${user.username}" is not allowed to access image ${image}`);
  }
  const [quota] = await client.list(ResourceQuotas, { namespace: vm.metadata.namespace, labelSelector: RANCHER_QUOTA });
  const [hard = 0n, used = 0n] = [quota?.spec?.hard, quota?.status?.used].map((list) =>
    getAmount(list ?? {}, "requests.storage"),
  );
  if (hard > 0n && used + size > hard) throw buildDenial(500, "storage insufficient resources due to resource quota");
}

/** Like Harvester, it makes disks that nothing owns, and deletes only those that the VM's other annotation lists. */
export async function reconcileDisks(client: Client, vm: VirtualMachine): Promise<void> {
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
  for (const disk of parseDisks(vm)) {
    const id = disk.metadata.annotations?.[HarvesterAnnotation.image];
    const image = id ? await client.get(HarvesterImages, parseKey(id)) : undefined;
    // A disk of an unknown image is skipped silently.
    if (id && !image) continue;
    if (id && image?.spec.backend === "cdi") {
      // Neither the labels nor the access mode reach the clone.
      const storage = { storageClassName: disk.spec?.storageClassName, resources: disk.spec?.resources };
      await fillDataVolume(client, {
        metadata: { namespace, name: disk.metadata.name },
        spec: { source: { pvc: parseKey(id) }, storage },
      });
    } else await client.ensure(PersistentVolumeClaims, { ...disk, metadata: { ...disk.metadata, namespace } });
  }
}
