// The parts of KubeVirt's resources that nodeyard reads or writes. Other fields pass through untouched.
import type { Condition } from "../conditions.ts";
import type { KubeObject, Labels, PodSpec } from "../objects.ts";
import type { Quantity } from "../quantity.ts";
import type { ResourceList } from "../resource-list.ts";
import { clusterScoped, namespaced } from "../resource.ts";
import type { DataVolume } from "./cdi.ts";

export const LAUNCHER_LABELS = { "kubevirt.io": "virt-launcher" };
/** virt-handler sets it to true on a host that can run VMs. */
export const SCHEDULABLE_LABEL = "kubevirt.io/schedulable";
export const KVM = "devices.kubevirt.io/kvm";

export interface Volume {
  name: string;
  containerDisk?: { image: string };
  ephemeral?: object;
  dataVolume?: { name: string };
  persistentVolumeClaim?: { claimName: string; hotpluggable?: boolean };
  hostDisk?: object;
  cloudInitNoCloud?: { secretRef?: { name: string }; userData?: string; userDataBase64?: string };
  cloudInitConfigDrive?: object;
}

export interface Device {
  name: string;
  deviceName: string;
}

export interface Domain {
  cpu?: { sockets?: number; cores?: number; threads?: number; maxSockets?: number; dedicatedCpuPlacement?: boolean };
  memory?: { guest?: Quantity; hugepages?: { pageSize: string } };
  resources?: { requests?: ResourceList; limits?: ResourceList; overcommitGuestOverhead?: boolean };
  devices?: {
    disks?: { name: string; bootOrder?: number; disk?: { bus: string } }[];
    interfaces?: {
      name: string;
      model?: string;
      macAddress?: string;
      bridge?: object;
      masquerade?: object;
      sriov?: object;
    }[];
    gpus?: Device[];
    hostDevices?: Device[];
    autoattachGraphicsDevice?: boolean;
    tpm?: object;
  };
}

export interface InstanceSpec extends Pick<PodSpec, "nodeSelector" | "affinity" | "tolerations"> {
  architecture?: string;
  hostname?: string;
  evictionStrategy?: string;
  terminationGracePeriodSeconds?: number;
  domain?: Domain;
  networks?: { name: string; pod?: object; multus?: { networkName: string } }[];
  volumes?: Volume[];
}

export interface VirtualMachine extends KubeObject {
  spec: {
    running?: boolean;
    runStrategy?: string;
    instancetype?: { name: string; kind?: string };
    dataVolumeTemplates?: Pick<DataVolume, "metadata" | "spec">[];
    template: { metadata?: { labels?: Labels; annotations?: Labels }; spec: InstanceSpec };
  };
  status?: { printableStatus?: string; created?: boolean; ready?: boolean; conditions?: Condition[] };
}

export interface VirtualMachineInstance extends KubeObject {
  spec: InstanceSpec;
  status?: {
    phase?: string;
    nodeName?: string;
    /** Set when a drain has tried to evict the launcher pod from this host. */
    evacuationNodeName?: string;
    migrationState?: { targetNode?: string; completed?: boolean; failed?: boolean };
    interfaces?: { name?: string; ipAddress?: string; ipAddresses?: string[] }[];
    conditions?: Condition[];
  };
}

export interface Instancetype extends KubeObject {
  spec: Pick<InstanceSpec, "nodeSelector"> & {
    cpu: { guest: number; dedicatedCPUPlacement?: boolean };
    memory: { guest: Quantity; hugepages?: { pageSize: string }; overcommitPercent?: number };
    gpus?: Device[];
    hostDevices?: Device[];
  };
}

/** The one object that holds a cluster's KubeVirt settings. */
export interface KubeVirtInstall extends KubeObject {
  spec: {
    configuration?: {
      additionalGuestMemoryOverheadRatio?: string;
      developerConfiguration?: { cpuAllocationRatio?: number; memoryOvercommit?: number; useEmulation?: boolean };
      permittedHostDevices?: Partial<Record<"pciHostDevices" | "mediatedDevices" | "usb", { resourceName: string }[]>>;
    };
  };
}

export interface NetworkAttachment extends KubeObject {
  spec?: { config?: string };
}

const INSTANCETYPE_API = "instancetype.kubevirt.io/v1beta1";

export const VirtualMachines = namespaced<VirtualMachine>("kubevirt.io/v1", "VirtualMachine");
export const VirtualMachineInstances = namespaced<VirtualMachineInstance>("kubevirt.io/v1", "VirtualMachineInstance");
export const KubeVirtInstalls = namespaced<KubeVirtInstall>("kubevirt.io/v1", "KubeVirt");
export const Instancetypes = namespaced<Instancetype>(INSTANCETYPE_API, "VirtualMachineInstancetype");
export const ClusterInstancetypes = clusterScoped<Instancetype>(INSTANCETYPE_API, "VirtualMachineClusterInstancetype");
export const NetworkAttachments = namespaced<NetworkAttachment>(
  "k8s.cni.cncf.io/v1",
  "NetworkAttachmentDefinition",
  "network-attachment-definitions",
);

/** What the guest sees. */
export function guestSizeOf({ cpu, memory, resources }: Domain = {}): { cpu: number; memory?: Quantity } {
  const { sockets = 1, cores = 1, threads = 1 } = cpu ?? {};
  const { requests, limits } = resources ?? {};
  return { cpu: sockets * cores * threads, memory: memory?.guest ?? requests?.memory ?? limits?.memory };
}

export function passedDevicesOf({ devices }: Domain = {}): Device[] {
  return [...(devices?.gpus ?? []), ...(devices?.hostDevices ?? [])];
}
