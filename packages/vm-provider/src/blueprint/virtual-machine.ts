import type { Machine } from "@nodeyard/provider";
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
import type { Survey } from "../site/survey.ts";
import type { Blueprint } from "./blueprint.ts";
import { findImage, type ReadyImage } from "./image.ts";
import { assignMacAddresses } from "./mac-addresses.ts";
import { diskNameOf, labelsOf, secretRefOf, vmRefOf } from "./marks.ts";
import { chooseEvictionStrategy } from "./migration.ts";
import { ROOT } from "./root-disk.ts";

const JOIN_DISK = "nodeyard-join";
/** Harvester passes a host's zone and region on to the guest's cloud provider only for VMs with this creator. */
const GUEST_NODE_CREATOR = "docker-machine-driver-harvester";

/** One machine's VM. The survey supplies what the blueprint only names. */
export async function virtualMachineFor(
  machine: Machine,
  blueprint: Blueprint,
  survey: Survey,
): Promise<VirtualMachine> {
  const { template, imageDisk, platform, namespace } = blueprint;
  const ref = vmRefOf(machine);
  const spec = structuredClone(template.spec);
  const { metadata: inner, spec: instance } = spec.template;
  const harvester = { "harvesterhci.io/creator": GUEST_NODE_CREATOR, "harvesterhci.io/vmName": ref.name };
  const labels = { ...(platform === "harvester" && harvester), ...poolLabelsOf(machine), ...labelsOf(machine) };
  spec.template.metadata = { ...inner, labels: { ...inner?.labels, ...labels } };
  // Harvester's cloud provider and CSI driver find a Node's VM by its name.
  instance.hostname = ref.name;
  const image = imageDisk && (await findImage(imageDisk.image, namespace, survey));
  instance.evictionStrategy = await chooseEvictionStrategy(blueprint, image, survey);
  instance.architecture ??= blueprint.architecture;
  spread(instance, poolLabelsOf(machine));
  ownDataVolumes(spec, machine);
  attachJoinData(instance, machine);
  assignMacAddresses(spec.template, machine);

  const annotations = {
    ...template.metadata?.annotations,
    ...(image && ownImageDisk(instance, machine, { ...image, size: String(imageDisk.size) })),
  };
  const own = { ...ref, labels: { ...template.metadata?.labels, ...labels }, annotations };
  // The rest goes along, so that the API server names a misspelt field.
  return { ...template, metadata: { ...template.metadata, ...own }, spec };
}

function poolLabelsOf({ claim: { spec } }: Machine): Labels {
  const labels = { [NodeyardLabel.tenant]: spec.tenant, [NodeyardLabel.pool]: spec.pool };
  return Object.values(labels).every(isLabelValue) ? labels : {};
}

/** A preference, so that a pool can have more workers than there are hosts. */
function spread(instance: InstanceSpec, matchLabels: Labels): void {
  if (Object.keys(matchLabels).length === 0) return;
  const apart = ((instance.affinity ??= {}).podAntiAffinity ??= {});
  const podAffinityTerm = { topologyKey: NodeLabel.hostname, labelSelector: { matchLabels } };
  (apart.preferredDuringSchedulingIgnoredDuringExecution ??= []).push({ weight: 100, podAffinityTerm });
}

function ownDataVolumes({ dataVolumeTemplates = [], template }: VirtualMachine["spec"], machine: Machine): void {
  for (const { metadata: disk } of dataVolumeTemplates) {
    const users = template.spec.volumes?.filter(({ dataVolume }) => dataVolume?.name === disk.name) ?? [];
    disk.name = diskNameOf(machine, disk.name);
    disk.labels = { ...disk.labels, ...labelsOf(machine) };
    for (const volume of users) volume.dataVolume = { ...volume.dataVolume, name: disk.name };
  }
}

function attachJoinData(instance: InstanceSpec, machine: Machine): void {
  const secretRef = { name: secretRefOf(machine).name };
  const given = instance.volumes?.find(({ cloudInitNoCloud }) => cloudInitNoCloud);
  if (given) {
    given.cloudInitNoCloud = { ...given.cloudInitNoCloud, secretRef };
    return;
  }
  (instance.volumes ??= []).push({ name: JOIN_DISK, cloudInitNoCloud: { secretRef } });
  (((instance.domain ??= {}).devices ??= {}).disks ??= []).push({ name: JOIN_DISK, disk: { bus: "virtio" } });
}

/** Gives the VM's annotations. The removal is asked for now, because Harvester may refuse an update later. */
function ownImageDisk(instance: InstanceSpec, machine: Machine, image: ReadyImage & { size: string }): Labels {
  const name = diskNameOf(machine, ROOT);
  for (const volume of instance.volumes ?? [])
    if (volume.name === ROOT) volume.persistentVolumeClaim = { claimName: name };
  const disk: PersistentVolumeClaim = {
    metadata: { name, labels: labelsOf(machine), annotations: { [HarvesterAnnotation.image]: image.id } },
    spec: {
      accessModes: ["ReadWriteMany"],
      volumeMode: "Block",
      resources: { requests: { storage: image.size } },
      storageClassName: image.storageClassName,
    },
  };
  return { [HarvesterAnnotation.disks]: JSON.stringify([disk]), [HarvesterAnnotation.removedDisks]: name };
}
