// Ways in which a GPU pool on Harvester fails, each with its fix. A case has its own GPU host and image. The
// preflight's unit tests have the cases in which neither the scheduler nor a stand-in takes part.
import type { HarvesterCluster, HarvesterHost, ImageOptions } from "@nodeyard/lab";
import {
  BackingImages,
  HarvesterImages,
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

  inject?(scenario: Scenario): Promise<unknown>;
  /** Without one, the fix is to change the type's image to the healthy one. */
  fix?(scenario: Scenario): Promise<unknown>;
  /** What the claim shows if the VM is built anyway. */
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
const setImported =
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
    inject: setImported("Unknown"),
    fix: setImported("True"),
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
};
