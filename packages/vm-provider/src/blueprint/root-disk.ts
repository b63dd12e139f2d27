import { type DataVolume, type InstanceSpec, parseKey, type Volume } from "@nodeyard/types";
import type { Blueprint, Template } from "./blueprint.ts";
import { type Design, invalid } from "./design.ts";

/** The volume's name, and also that of its PVC until each VM gets one of its own. */
export const ROOT = "root";

const DEFAULT_HARVESTER_DISK = "40Gi";

/** Puts the short form's image in place of the disk that the template boots from. */
export function addRootDisk(template: Template, design: Design): Blueprint["imageDisk"] {
  const { platform, image, dataSource, diskSize, storageClassName } = design;
  if (image === undefined && dataSource === undefined) {
    checkOwnDisk(template);
    adjustOwnDisk(template, design);
    return undefined;
  }
  if (platform === "harvester" && image !== undefined) {
    bootFrom(template, { persistentVolumeClaim: { claimName: ROOT } });
    return { image, size: diskSize ?? DEFAULT_HARVESTER_DISK };
  }

  const source = sourceOf(design);
  if (diskSize !== undefined) {
    bootFrom(template, { dataVolume: { name: ROOT } });
    const storage = { storageClassName, resources: { requests: { storage: diskSize } } };
    (template.spec.dataVolumeTemplates ??= []).unshift({ metadata: { name: ROOT }, spec: { ...source, storage } });
  } else if (source.source?.registry && storageClassName === undefined) {
    bootFrom(template, { containerDisk: { image: source.source.registry.url.replace("docker://", "") } });
  } else throw invalid("The image must be imported into a disk, which has no size. Set diskSize.");
  return undefined;
}

function sourceOf({ image = "", dataSource, namespace }: Design): DataVolume["spec"] {
  if (dataSource !== undefined) return { sourceRef: { kind: "DataSource", namespace, ...parseKey(dataSource) } };
  if (/^https?:\/\//.test(image)) return { source: { http: { url: image } } };
  return { source: { registry: { url: image.startsWith("docker://") ? image : `docker://${image}` } } };
}

/** The disk with the lowest boot order, or else the first. */
export function bootVolumeOf({ domain, volumes = [] }: InstanceSpec): Volume | undefined {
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
  const volume = bootVolumeOf(instance);
  return (volume?.containerDisk ?? volume?.ephemeral) !== undefined;
}

/** It replaces a container disk, or one named `root`. Other disks of the template stay, as data disks. */
function bootFrom({ spec }: Template, source: Omit<Volume, "name">): void {
  const instance = spec.template.spec;
  const devices = ((instance.domain ??= {}).devices ??= {});
  const old = instance.volumes?.find(({ name, containerDisk }) => name === ROOT || containerDisk);
  const others = <T extends { name: string }>(list: T[] = []): T[] =>
    list.filter(({ name }) => name !== ROOT && name !== old?.name);
  const disks = others(devices.disks).map((disk) => ({ ...disk, bootOrder: disk.bootOrder && disk.bootOrder + 1 }));
  devices.disks = [{ name: ROOT, bootOrder: 1, disk: { bus: "virtio" } }, ...disks];
  instance.volumes = [{ name: ROOT, ...source }, ...others(instance.volumes)];
  spec.dataVolumeTemplates &&= spec.dataVolumeTemplates.filter(
    ({ metadata }) => metadata.name !== old?.dataVolume?.name,
  );
}

/** On a shared one, a VM would find the last one's node, with its tenant's credentials and data. */
function checkOwnDisk({ spec }: Template): void {
  const volume = bootVolumeOf(spec.template.spec);
  if (!volume) throw invalid("The VM has no disk to boot from. Set image.");
  const isMade = spec.dataVolumeTemplates?.some(({ metadata }) => metadata.name === volume.dataVolume?.name);
  if (isMade || volume.containerDisk || volume.ephemeral) return;
  throw invalid(
    `All VMs would boot from one disk, the template's volume ${volume.name}. Set image, or clone it in dataVolumeTemplates.`,
  );
}

function adjustOwnDisk({ spec }: Template, { diskSize, storageClassName }: Design): void {
  if (diskSize === undefined && storageClassName === undefined) return;
  const name = bootVolumeOf(spec.template.spec)?.dataVolume?.name;
  const disk = spec.dataVolumeTemplates?.find(({ metadata }) => metadata.name === name)?.spec;
  const request = disk?.storage ?? disk?.pvc;
  if (!request)
    throw invalid("diskSize and storageClassName need an image, or a template that boots from a DataVolume.");
  if (diskSize !== undefined) request.resources = { requests: { storage: diskSize } };
  if (storageClassName !== undefined) request.storageClassName = storageClassName;
}
