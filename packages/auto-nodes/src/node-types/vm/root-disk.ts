import { type DataVolume, type InstanceSpec, parseKey, type Volume } from "@nodeyard/types";
import { InvalidTemplateError, type VmOptions } from "./options.ts";
import type { VmManifest, VmTemplate } from "./vm-template.ts";

/** The volume's name, and also that of its PVC until each VM gets one of its own. */
export const ROOT_DISK = "root";

const DEFAULT_HARVESTER_DISK = "40Gi";

/**
 * Replaces the template's boot disk with the type's image or DataSource. Returns the disk that Harvester is to create,
 * if any.
 */
export function addRootDisk(manifest: VmManifest, options: VmOptions): VmTemplate["imageDisk"] {
  const { platform, image, dataSource, diskSize, storageClassName } = options;
  if (image === undefined && dataSource === undefined) {
    checkTemplateDisk(manifest);
    adjustTemplateDisk(manifest, options);
    return undefined;
  }
  if (platform === "harvester" && image !== undefined) {
    setBootVolume(manifest, { persistentVolumeClaim: { claimName: ROOT_DISK } });
    return { image, size: diskSize ?? DEFAULT_HARVESTER_DISK };
  }

  const source = getDataVolumeSource(options);
  if (diskSize !== undefined) {
    setBootVolume(manifest, { dataVolume: { name: ROOT_DISK } });
    const storage = { storageClassName, resources: { requests: { storage: diskSize } } };
    (manifest.spec.dataVolumeTemplates ??= []).unshift({ metadata: { name: ROOT_DISK }, spec: { ...source, storage } });
  } else if (source.source?.registry && storageClassName === undefined) {
    setBootVolume(manifest, { containerDisk: { image: source.source.registry.url.replace("docker://", "") } });
  } else throw new InvalidTemplateError("The image must be imported into a disk, which has no size. Set diskSize.");
  return undefined;
}

function getDataVolumeSource({ image = "", dataSource, namespace }: VmOptions): DataVolume["spec"] {
  if (dataSource !== undefined) return { sourceRef: { kind: "DataSource", namespace, ...parseKey(dataSource) } };
  if (/^https?:\/\//.test(image)) return { source: { http: { url: image } } };
  return { source: { registry: { url: image.startsWith("docker://") ? image : `docker://${image}` } } };
}

/** The disk with the lowest boot order, or else the first. */
export function findBootVolume({ domain, volumes = [] }: InstanceSpec): Volume | undefined {
  const disks = (domain?.devices?.disks ?? []).toSorted((a, b) => (a.bootOrder ?? 1e9) - (b.bootOrder ?? 1e9));
  const ordered = [...disks.map((disk) => volumes.find(({ name }) => name === disk.name)), ...volumes];
  return ordered.find(
    (volume) =>
      volume?.containerDisk ??
      volume?.dataVolume ??
      volume?.persistentVolumeClaim ??
      volume?.ephemeral ??
      volume?.hostDisk,
  );
}

/** Whether the VM boots from a blank disk after each restart. */
export function hasEphemeralRoot(instance: InstanceSpec): boolean {
  const volume = findBootVolume(instance);
  return (volume?.containerDisk ?? volume?.ephemeral) !== undefined;
}

/** Replaces a container disk, or a volume named `root`. The template's other disks stay, as data disks. */
function setBootVolume({ spec }: VmManifest, source: Omit<Volume, "name">): void {
  const instance = spec.template.spec;
  const devices = ((instance.domain ??= {}).devices ??= {});
  const replaced = instance.volumes?.find(({ name, containerDisk }) => name === ROOT_DISK || containerDisk);
  const omitReplaced = <T extends { name: string }>(list: T[] = []): T[] =>
    list.filter(({ name }) => name !== ROOT_DISK && name !== replaced?.name);
  const disks = omitReplaced(devices.disks).map((disk) => ({
    ...disk,
    bootOrder: disk.bootOrder && disk.bootOrder + 1,
  }));
  devices.disks = [{ name: ROOT_DISK, bootOrder: 1, disk: { bus: "virtio" } }, ...disks];
  instance.volumes = [{ name: ROOT_DISK, ...source }, ...omitReplaced(instance.volumes)];
  spec.dataVolumeTemplates &&= spec.dataVolumeTemplates.filter(
    ({ metadata }) => metadata.name !== replaced?.dataVolume?.name,
  );
}

/** Each VM needs its own boot disk. On a shared one it would find the previous node's credentials and data. */
function checkTemplateDisk({ spec }: VmManifest): void {
  const volume = findBootVolume(spec.template.spec);
  if (!volume) throw new InvalidTemplateError("The VM has no disk to boot from. Set image.");
  const isCreatedPerVm = spec.dataVolumeTemplates?.some(({ metadata }) => metadata.name === volume.dataVolume?.name);
  if (isCreatedPerVm || volume.containerDisk || volume.ephemeral) return;
  throw new InvalidTemplateError(
    `All VMs would boot from one disk, the template's volume ${volume.name}. Set image, or clone it in dataVolumeTemplates.`,
  );
}

function adjustTemplateDisk({ spec }: VmManifest, { diskSize, storageClassName }: VmOptions): void {
  if (diskSize === undefined && storageClassName === undefined) return;
  const name = findBootVolume(spec.template.spec)?.dataVolume?.name;
  const disk = spec.dataVolumeTemplates?.find(({ metadata }) => metadata.name === name)?.spec;
  const request = disk?.storage ?? disk?.pvc;
  if (!request)
    throw new InvalidTemplateError(
      "diskSize and storageClassName need an image, or a template that boots from a DataVolume.",
    );
  if (diskSize !== undefined) request.resources = { requests: { storage: diskSize } };
  if (storageClassName !== undefined) request.storageClassName = storageClassName;
}
