import { ROOT_DISK, type VmTemplate } from "@nodeyard/auto-nodes/node-types";
import { getOwnerLabels, type Machine } from "@nodeyard/provider";
import {
  HarvesterAnnotation,
  type InstanceSpec,
  isLabelValue,
  type Labels,
  NodeLabel,
  NodeyardLabel,
  type PersistentVolumeClaim,
  type VirtualMachine,
} from "@nodeyard/types";
import type { ClusterReader } from "../cluster/reader.ts";
import { findImage, type ReadyImage } from "./image.ts";
import { assignMacAddresses } from "./mac-addresses.ts";
import { chooseEvictionStrategy } from "./migration.ts";
import { getDiskName, getSecretRef, getVmRef } from "./ownership.ts";

const JOIN_DISK = "nodeyard-join";
/** Harvester passes a host's zone and region on to the guest's cloud provider only for VMs with this creator. */
export const GUEST_NODE_CREATOR = "docker-machine-driver-harvester";

/** Builds one machine's VM. The reader resolves what the template only names, such as its image. */
export async function buildVirtualMachine(
  machine: Machine,
  vmTemplate: VmTemplate,
  reader: ClusterReader,
): Promise<VirtualMachine> {
  const { manifest, imageDisk, platform, namespace } = vmTemplate;
  const ref = getVmRef(machine);
  const spec = structuredClone(manifest.spec);
  const { metadata: instanceMetadata, spec: instance } = spec.template;
  const harvester = { "harvesterhci.io/creator": GUEST_NODE_CREATOR, "harvesterhci.io/vmName": ref.name };
  const labels = { ...(platform === "harvester" && harvester), ...getPoolLabels(machine), ...getOwnerLabels(machine) };
  spec.template.metadata = { ...instanceMetadata, labels: { ...instanceMetadata?.labels, ...labels } };
  // Harvester's cloud provider and CSI driver find a Node's VM by its name.
  instance.hostname = ref.name;
  const image = imageDisk && (await findImage(imageDisk.image, namespace, reader));
  instance.evictionStrategy = await chooseEvictionStrategy(vmTemplate, image, reader);
  instance.architecture ??= vmTemplate.architecture;
  addPoolAntiAffinity(instance, getPoolLabels(machine));
  assignDataVolumes(spec, machine);
  attachJoinData(instance, machine);
  assignMacAddresses(spec.template, machine);

  const annotations = {
    ...manifest.metadata?.annotations,
    ...(image && assignImageDisk(instance, machine, { ...image, size: String(imageDisk.size) })),
  };
  const identity = { ...ref, labels: { ...manifest.metadata?.labels, ...labels }, annotations };
  // Unknown fields are kept, so that the API server reports a misspelt one.
  return { ...manifest, metadata: { ...manifest.metadata, ...identity }, spec };
}

function getPoolLabels({ claim: { spec } }: Machine): Labels {
  const labels = { [NodeyardLabel.tenant]: spec.tenant, [NodeyardLabel.pool]: spec.pool };
  return Object.values(labels).every(isLabelValue) ? labels : {};
}

/** A preference, so that a pool can have more workers than there are hosts. */
function addPoolAntiAffinity(instance: InstanceSpec, matchLabels: Labels): void {
  if (Object.keys(matchLabels).length === 0) return;
  const antiAffinity = ((instance.affinity ??= {}).podAntiAffinity ??= {});
  const podAffinityTerm = { topologyKey: NodeLabel.hostname, labelSelector: { matchLabels } };
  (antiAffinity.preferredDuringSchedulingIgnoredDuringExecution ??= []).push({ weight: 100, podAffinityTerm });
}

function assignDataVolumes({ dataVolumeTemplates = [], template }: VirtualMachine["spec"], machine: Machine): void {
  for (const { metadata: disk } of dataVolumeTemplates) {
    const users = template.spec.volumes?.filter(({ dataVolume }) => dataVolume?.name === disk.name) ?? [];
    disk.name = getDiskName(machine, disk.name);
    disk.labels = { ...disk.labels, ...getOwnerLabels(machine) };
    for (const volume of users) volume.dataVolume = { ...volume.dataVolume, name: disk.name };
  }
}

function attachJoinData(instance: InstanceSpec, machine: Machine): void {
  const secretRef = { name: getSecretRef(machine).name };
  const existing = instance.volumes?.find(({ cloudInitNoCloud }) => cloudInitNoCloud);
  if (existing) {
    existing.cloudInitNoCloud = { ...existing.cloudInitNoCloud, secretRef };
    return;
  }
  (instance.volumes ??= []).push({ name: JOIN_DISK, cloudInitNoCloud: { secretRef } });
  (((instance.domain ??= {}).devices ??= {}).disks ??= []).push({ name: JOIN_DISK, disk: { bus: "virtio" } });
}

/** Returns the VM's annotations. The disk's removal is requested now, because Harvester may refuse an update later. */
function assignImageDisk(instance: InstanceSpec, machine: Machine, image: ReadyImage & { size: string }): Labels {
  const name = getDiskName(machine, ROOT_DISK);
  for (const volume of instance.volumes ?? [])
    if (volume.name === ROOT_DISK) volume.persistentVolumeClaim = { claimName: name };
  const disk: PersistentVolumeClaim = {
    metadata: { name, labels: getOwnerLabels(machine), annotations: { [HarvesterAnnotation.image]: image.id } },
    spec: {
      accessModes: ["ReadWriteMany"],
      volumeMode: "Block",
      resources: { requests: { storage: image.size } },
      storageClassName: image.storageClassName,
    },
  };
  return { [HarvesterAnnotation.disks]: JSON.stringify([disk]), [HarvesterAnnotation.removedDisks]: name };
}
