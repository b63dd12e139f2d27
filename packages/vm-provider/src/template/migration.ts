import { ROOT_DISK, type VmTemplate } from "@nodeyard/auto-nodes/node-types";
import { getPassthroughDevices, type InstanceSpec, type Node, Nodes, StorageProfiles } from "@nodeyard/types";
import type { ClusterReader, ListOptions } from "../cluster/reader.ts";
import type { ReadyImage } from "./image.ts";
import { expandInstancetype } from "./instancetype.ts";

const CORDONED_NODES: ListOptions<Node> = {
  fieldSelector: "spec.unschedulable=true",
  trim: ({ metadata }) => ({ metadata }),
};

/**
 * LiveMigrate or External. Both block a host's drain for a VM that cannot migrate, where None and LiveMigrateIfPossible
 * would power it off. The template's own strategy says whether to try a migration.
 */
export async function chooseEvictionStrategy(
  vmTemplate: VmTemplate,
  image: ReadyImage | undefined,
  reader: ClusterReader,
): Promise<string> {
  const instance = await expandInstancetype(vmTemplate, reader);
  const { evictionStrategy: requested } = instance;
  // External is kept. So is a misspelt strategy, which KubeVirt refuses by name.
  if (requested && !["None", "LiveMigrate", "LiveMigrateIfPossible"].includes(requested)) return requested;
  const shouldMigrate = requested
    ? requested !== "None" && getPassthroughDevices(instance.domain).length === 0
    : await canMigrate(vmTemplate, instance, image, reader);
  // If the VM stops being migratable, only its host's Node shows a drain. Without access to Nodes, the drain would
  // never end.
  const canSeeDrains = shouldMigrate && (await reader.read(Nodes, CORDONED_NODES));
  return canSeeDrains ? "LiveMigrate" : "External";
}

/** True only when certain: replacing a node that could have migrated does less harm than the reverse. */
async function canMigrate(
  vmTemplate: VmTemplate,
  instance: InstanceSpec,
  image: ReadyImage | undefined,
  reader: ClusterReader,
): Promise<boolean> {
  const isSharedRoot = image !== undefined && (await isSharedImageDisk(image, reader));
  const isShared = (name: string): boolean => {
    const disk = vmTemplate.manifest.spec.dataVolumeTemplates?.find(({ metadata }) => metadata.name === name)?.spec;
    return (disk?.storage ?? disk?.pvc)?.accessModes?.includes("ReadWriteMany") ?? false;
  };
  const hasLocalDisk = instance.volumes?.some(
    ({ name, dataVolume, persistentVolumeClaim, hostDisk }) =>
      hostDisk ??
      (dataVolume ? !isShared(dataVolume.name) : persistentVolumeClaim && !(isSharedRoot && name === ROOT_DISK)),
  );
  return !hasLocalDisk && !isTiedToHost(instance);
}

/** For a CDI image Harvester ignores the access mode that the VM asks for, and CDI takes the first of the class's profile. */
async function isSharedImageDisk(
  { isCdiBacked, storageClassName }: ReadyImage,
  reader: ClusterReader,
): Promise<boolean> {
  if (!isCdiBacked) return true;
  const profile = (await reader.read(StorageProfiles))?.get(storageClassName);
  return profile?.status?.claimPropertySets?.[0]?.accessModes.includes("ReadWriteMany") ?? false;
}

function isTiedToHost({ domain = {}, networks = [] }: InstanceSpec): boolean {
  const { devices, launchSecurity, features } = domain;
  const hasPodAddress = networks.some(
    ({ name, pod }) => pod && !devices?.interfaces?.find((nic) => nic.name === name)?.masquerade,
  );
  const usesHostFeature = launchSecurity !== undefined || features?.hypervPassthrough?.enabled === true;
  return hasPodAddress || usesHostFeature || getPassthroughDevices(domain).length > 0;
}
