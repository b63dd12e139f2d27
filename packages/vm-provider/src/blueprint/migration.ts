import { type InstanceSpec, passedDevicesOf, StorageProfiles } from "@nodeyard/types";
import type { Survey } from "../site/survey.ts";
import type { Blueprint } from "./blueprint.ts";
import type { ReadyImage } from "./image.ts";
import { instanceOf } from "./instancetype.ts";
import { ROOT } from "./root-disk.ts";

/** Only where it is certain. Replacing a node that could have migrated does less harm than the reverse. */
export async function canMigrate(
  blueprint: Blueprint,
  image: ReadyImage | undefined,
  survey: Survey,
): Promise<boolean> {
  const instance = await instanceOf(blueprint, survey);
  const isSharedRoot = image !== undefined && (await isSharedImageDisk(image, survey));
  const isShared = (name: string): boolean => {
    const disk = blueprint.template.spec.dataVolumeTemplates?.find(({ metadata }) => metadata.name === name)?.spec;
    return (disk?.storage ?? disk?.pvc)?.accessModes?.includes("ReadWriteMany") ?? false;
  };
  const hasLocalDisk = instance.volumes?.some(
    ({ name, dataVolume, persistentVolumeClaim, hostDisk }) =>
      hostDisk ?? (dataVolume ? !isShared(dataVolume.name) : persistentVolumeClaim && !(isSharedRoot && name === ROOT)),
  );
  return !hasLocalDisk && !isTiedToHost(instance);
}

/** For a CDI image Harvester ignores the access mode that the VM asks for, and CDI takes the first of the class's profile. */
async function isSharedImageDisk({ isCdiBacked, storageClassName }: ReadyImage, survey: Survey): Promise<boolean> {
  if (!isCdiBacked) return true;
  const profile = (await survey.read(StorageProfiles))?.get(storageClassName);
  return profile?.status?.claimPropertySets?.[0]?.accessModes.includes("ReadWriteMany") ?? false;
}

function isTiedToHost({ domain = {}, networks = [] }: InstanceSpec): boolean {
  const { devices, launchSecurity, features } = domain;
  const hasPodAddress = networks.some(
    ({ name, pod }) => pod && !devices?.interfaces?.find((nic) => nic.name === name)?.masquerade,
  );
  const usesHostFeature = launchSecurity !== undefined || features?.hypervPassthrough?.enabled === true;
  return hasPodAddress || usesHostFeature || passedDevicesOf(domain).length > 0;
}
