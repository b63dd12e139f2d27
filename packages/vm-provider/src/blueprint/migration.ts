import {
  getPassthroughDevices,
  type InstanceSpec,
  type Labels,
  type Node,
  Nodes,
  StorageProfiles,
} from "@nodeyard/types";
import type { Selection, Survey } from "../site/survey.ts";
import type { Blueprint, Template } from "./blueprint.ts";
import { invalid } from "./design.ts";
import type { ReadyImage } from "./image.ts";
import { instanceOf } from "./instancetype.ts";
import { ROOT } from "./root-disk.ts";

const CORDONED: Selection<Node> = {
  fieldSelector: "spec.unschedulable=true",
  trim: ({ metadata }) => ({ metadata }),
};
const MAINTENANCE_LABEL = "harvesterhci.io/maintain-mode-strategy";

export function isShutDownForMaintenance(labels: Labels | undefined): boolean {
  return String(labels?.[MAINTENANCE_LABEL]).startsWith("Shutdown");
}

export function checkMaintenanceStrategy({ metadata, spec }: Template): void {
  if (![metadata?.labels, spec.template.metadata?.labels].some(isShutDownForMaintenance)) return;
  throw invalid(
    `The template's label ${MAINTENANCE_LABEL} has Harvester shut the VM down with its node undrained. Remove it. For a VM that must not migrate, set evictionStrategy: External.`,
  );
}

/**
 * Both strategies hold up a host's drain for a VM that cannot migrate, where None and LiveMigrateIfPossible cut its
 * power. The template's own strategy says whether to try a migration.
 */
export async function chooseEvictionStrategy(
  blueprint: Blueprint,
  image: ReadyImage | undefined,
  survey: Survey,
): Promise<string> {
  const instance = await instanceOf(blueprint, survey);
  const { evictionStrategy: own } = instance;
  // KubeVirt refuses a misspelt one by name.
  if (own && !["None", "LiveMigrate", "LiveMigrateIfPossible"].includes(own)) return own;
  const isWanted = own
    ? own !== "None" && getPassthroughDevices(instance.domain).length === 0
    : await canMigrate(blueprint, instance, image, survey);
  // If it stops being migratable, only its host shows a drain. Unseen, that would wait for ever.
  const canSeeDrains = isWanted && (await survey.read(Nodes, CORDONED));
  return canSeeDrains ? "LiveMigrate" : "External";
}

/** Only where it is certain. Replacing a node that could have migrated does less harm than the reverse. */
async function canMigrate(
  blueprint: Blueprint,
  instance: InstanceSpec,
  image: ReadyImage | undefined,
  survey: Survey,
): Promise<boolean> {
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
  return hasPodAddress || usesHostFeature || getPassthroughDevices(domain).length > 0;
}
