// Each way in which a GPU pool on Harvester fails, with its mend. A case has a GPU host, an image and a network of its own.
import type { HarvesterCluster, HarvesterHost, ImageOptions } from "@nodeyard/lab";
import {
  BackingImages,
  CsiNodes,
  HarvesterImages,
  type HarvesterSpec,
  KVM,
  LONGHORN_DRIVER,
  LONGHORN_NAMESPACE,
  LonghornNodes,
  Nodes,
  PciDeviceClaims,
  Pods,
  type PreflightReason,
  StorageClasses,
} from "@nodeyard/types";

export interface Scenario extends HarvesterCluster {
  /** Of the GPU host. */
  name: string;
  label: string;
  device: string;
  image: string;
  storageClass: string;
}

export interface FailureCase {
  reason: PreflightReason;
  /** HOST stands for the GPU host's name. */
  message: string;
  host?: HarvesterHost;
  image?: ImageOptions;
  type?: Partial<HarvesterSpec["nodeTypes"][number]>;
  inject?(scenario: Scenario): Promise<unknown>;
  /** Without one, the mend is to change the type or the image, as the healthy case has them. */
  fix?(scenario: Scenario): Promise<unknown>;
  /** What the claim shows of a VM that is built all the same. The stand-in plays no failure to attach a disk. */
  symptom?: { reason: string; message: RegExp };
}

const status = { subresource: "status" };
const inLonghorn = (name: string) => ({ namespace: LONGHORN_NAMESPACE, name });
const setLabels = (getLabels: (scenario: Scenario) => Record<string, string | null>) => (scenario: Scenario) =>
  scenario.cluster.client.patch(Nodes, scenario, { metadata: { labels: getLabels(scenario) } });
const patchSpec = (spec: object) => (scenario: Scenario) => scenario.cluster.client.patch(Nodes, scenario, { spec });
const setAllocatable = (getName: (scenario: Scenario) => string, count: string) => (scenario: Scenario) =>
  scenario.cluster.client.patch(Nodes, scenario, { status: { allocatable: { [getName(scenario)]: count } } }, status);
const unschedulable = (message: RegExp) => ({ reason: "Unschedulable", message });
const unprovisioned = (message: RegExp) => ({ reason: "ProvisioningFailed", message });

const runPod = (getRequests: (scenario: Scenario) => Record<string, string>) => (scenario: Scenario) => {
  const containers = [{ name: "app", image: "app", resources: { limits: getRequests(scenario) } }];
  return scenario.cluster.client.create(Pods, {
    metadata: { namespace: "default", name: scenario.name },
    spec: { nodeName: scenario.name, containers },
  });
};
const deletePod = ({ cluster, name }: Scenario) => cluster.client.delete(Pods, { namespace: "default", name });
const longhornReady =
  (isReady: boolean) =>
  ({ cluster, name }: Scenario) => {
    const conditions = [
      { type: "Ready", status: isReady ? ("True" as const) : ("False" as const), reason: "ManagerPodMissing" },
    ];
    return cluster.client.patch(LonghornNodes, inLonghorn(name), { status: { conditions } }, status);
  };
const imageStatus =
  (imported: "True" | "Unknown") =>
  ({ cluster, name }: Scenario) =>
    cluster.client.patch(
      HarvesterImages,
      { namespace: "default", name },
      { status: { progress: 42, conditions: [{ type: "Imported", status: imported }] } },
    );

export const FAILURE_CASES: Record<string, FailureCase> = {
  "the network does not reach the host": {
    reason: "NetworkUnreachable",
    message:
      "Host HOST matches, but network default/vlan10 does not reach it. Add a network config for the cluster network data",
    host: { clusterNetworks: [] },
    fix: setLabels(() => ({ "network.harvesterhci.io/data": "true" })),
    symptom: unschedulable(/didn't match Pod's node affinity/),
  },
  "the label has another value": {
    reason: "NoHostMatches",
    message: "Host HOST has the device and HOST.gpu.present=True. Label it HOST.gpu.present=true",
    inject: setLabels(({ label }) => ({ [label]: "True" })),
    fix: setLabels(({ label }) => ({ [label]: "true" })),
    symptom: unschedulable(/didn't match Pod's node affinity/),
  },
  "the host is tainted": {
    reason: "HostUnschedulable",
    message: "Host HOST matches, but it has the taint gpu=only:NoSchedule. Add that to tolerations",
    inject: patchSpec({ taints: [{ key: "gpu", value: "only", effect: "NoSchedule" }] }),
    fix: patchSpec({ taints: null }),
    symptom: unschedulable(/untolerated taint/),
  },
  "the host is cordoned": {
    reason: "HostUnschedulable",
    message: "Host HOST matches, but it is cordoned.",
    inject: patchSpec({ unschedulable: true }),
    fix: patchSpec({ unschedulable: false }),
    symptom: unschedulable(/were unschedulable/),
  },
  "the host is a witness": {
    reason: "HostUnschedulable",
    message: "Host HOST matches, but it is a witness",
    host: { labels: { "node-role.harvesterhci.io/witness": "true" } },
    fix: setLabels(() => ({ "node-role.harvesterhci.io/witness": null })),
  },
  "the host has no KVM": {
    reason: "NoVirtualization",
    message: "Host HOST matches, but it has no KVM. Enable virtualisation in its firmware.",
    inject: setAllocatable(() => KVM, "0"),
    fix: setAllocatable(() => KVM, "1k"),
    symptom: unschedulable(/Insufficient devices.kubevirt.io\/kvm/),
  },
  "virt-handler is not on the host": {
    reason: "NoVirtualization",
    message: "Host HOST matches, but virt-handler does not run on it.",
    inject: setLabels(() => ({ "kubevirt.io/schedulable": null })),
    fix: setLabels(() => ({ "kubevirt.io/schedulable": "true" })),
    symptom: unschedulable(/didn't match Pod's node affinity/),
  },
  "passthrough is not enabled": {
    reason: "DeviceUnavailable",
    message: "Enable passthrough for the PCI device HOST-000001000.",
    async inject(scenario) {
      await scenario.cluster.client.delete(PciDeviceClaims, { name: `${scenario.name}-000001000` });
      await setAllocatable(({ device }) => device, "0")(scenario);
    },
    fix: setAllocatable(({ device }) => device, "1"),
    symptom: unschedulable(/Insufficient nvidia.com/),
  },
  "the GPU is in use": {
    reason: "DeviceUnavailable",
    message: "Host HOST matches, but 0 of its 1 nvidia.com/HOST are free",
    inject: runPod(({ device }) => ({ [device]: "1" })),
    fix: deletePod,
    symptom: unschedulable(/Insufficient nvidia.com/),
  },
  "the guest's memory fits, and its overhead does not": {
    reason: "InsufficientResources",
    message: "Host HOST matches, but it has 33.4Gi of memory free, and the VM needs 34.1Gi with its overhead.",
    inject: runPod(() => ({ memory: "30.5Gi" })),
    fix: deletePod,
    symptom: unschedulable(/Insufficient memory/),
  },
  "the disk's topology leaves the host out": {
    reason: "StorageUnavailable",
    message: "makes disks only where rack=a. Add this host to its allowedTopologies",
    image: { allowedTopologies: [{ matchLabelExpressions: [{ key: "rack", values: ["a"] }] }] },
    fix: setLabels(() => ({ rack: "a" })),
    symptom: unschedulable(/node affinity/),
  },
  "the image's storage class is gone": {
    reason: "StorageClassMissing",
    message: "of the image default/HOST does not exist.",
    inject: ({ cluster, storageClass: name }) => cluster.client.delete(StorageClasses, { name }),
    fix: ({ cluster, storageClass: name }) =>
      cluster.client.create(StorageClasses, { metadata: { name }, provisioner: LONGHORN_DRIVER }),
    symptom: unprovisioned(/storageclass.* not found/),
  },
  "the image is still being imported": {
    reason: "ImageNotReady",
    message: "The image default/HOST is still being imported (42%).",
    inject: imageStatus("Unknown"),
    fix: imageStatus("True"),
  },
  "the image does not exist": {
    reason: "ImageNotReady",
    message: 'No image in default is named "missing". Import it',
    type: { image: "default/missing" },
    fix: ({ harvester }) => harvester.addImage("default/image-x7k2p", { displayName: "missing" }),
  },
  "the backing image is gone": {
    reason: "ImageNotReady",
    message: "The image default/HOST has lost its backing image",
    inject: ({ cluster, storageClass }) => cluster.client.delete(BackingImages, inLonghorn(storageClass)),
    fix: ({ cluster, storageClass }) => cluster.client.create(BackingImages, { metadata: inLonghorn(storageClass) }),
    symptom: unprovisioned(/backing image .* not found/),
  },
  "the disk is smaller than the image": {
    reason: "DiskTooSmall",
    message: "The disk has 10Gi, and the image default/HOST needs 20Gi. Set diskSize to 20Gi or more.",
    image: { virtualSize: "20Gi" },
    symptom: unprovisioned(/smaller than its backing image/),
  },
  "a Longhorn tag exists nowhere": {
    reason: "StorageUnavailable",
    message: 'needs the disk tag "nvme", which nothing in Longhorn has.',
    image: { parameters: { diskSelector: "nvme" } },
    fix: ({ cluster }) =>
      cluster.client.patch(LonghornNodes, inLonghorn("host-1"), { spec: { disks: { main: { tags: ["nvme"] } } } }),
    symptom: unprovisioned(/disk tag nvme/),
  },
  "a strict-local class has three replicas": {
    reason: "StorageUnavailable",
    message: "is strict-local, which rules out 3 replicas.",
    image: { parameters: { dataLocality: "strict-local" } },
    symptom: unprovisioned(/must have one replica/),
  },
  "a strict-local disk has no place on the host": {
    reason: "StorageUnavailable",
    message: "no Longhorn disk on this host can take 10Gi.",
    image: { parameters: { dataLocality: "strict-local", numberOfReplicas: "1" } },
  },
  "no Longhorn disk has room": {
    reason: "StorageUnavailable",
    message: "can take a replica of 2048Gi. Add or free space",
    type: { diskSize: "2Ti" },
  },
  "Longhorn's manager is not on the host": {
    reason: "StorageUnavailable",
    message: "Host HOST matches, but Longhorn's manager (ManagerPodMissing) does not run on it",
    inject: longhornReady(false),
    fix: longhornReady(true),
  },
  "Longhorn's CSI plugin is not on the host": {
    reason: "StorageUnavailable",
    message: "Host HOST matches, but Longhorn's CSI plugin does not run on it",
    inject: (scenario) => scenario.cluster.client.patch(CsiNodes, scenario, { spec: { drivers: [] } }),
    fix: (scenario) =>
      scenario.cluster.client.patch(CsiNodes, scenario, {
        spec: { drivers: [{ name: LONGHORN_DRIVER, nodeID: scenario.name }] },
      }),
  },
  "the network does not exist": {
    reason: "NetworkUnreachable",
    message: "The network vms/vlan99 does not exist.",
    type: { network: "vlan99" },
    fix: ({ harvester }) => harvester.addNetwork("vms/vlan99"),
  },
  "the type selects the GPU's host, and passes no device": {
    reason: "DeviceUnavailable",
    message: "The type declares nvidia.com/gpu, and passes no device to its VM.",
    type: { devices: [] },
  },
};
