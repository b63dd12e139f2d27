import { A10, type Cluster, installUpstream, Lab } from "@nodeyard/lab";
import {
  BackingImages,
  CLUSTER_NETWORK_LABEL,
  CsiDrivers,
  CsiNodes,
  Deployments,
  getClusterNetworkLabel,
  HarvesterImages,
  HarvesterSettings,
  KubeVirtInstalls,
  KVM,
  LONGHORN_DRIVER,
  LONGHORN_NAMESPACE,
  LonghornNodes,
  LonghornSettings,
  NetworkAttachments,
  type NodeProvider,
  Nodes,
  PciDeviceClaims,
  PciDevices,
  Pods,
  SCHEDULABLE_LABEL,
  StorageClasses,
  TUN,
  VgpuDevices,
  VHOST_NET,
  VirtualMachines,
} from "@nodeyard/types";
import { VmBackEnd } from "../packages/vm-provider/src/back-end.ts";
import { buildHostNode } from "./host-node.ts";
import { compareThroughput, median, medianRatio, runInParallel } from "./measure.ts";
import type { Figure } from "./runner.ts";

const TYPES = 50;
const PODS_PER_HOST = 20;
const HEALTHY = ["Ready", "Schedulable"].map((type) => ({ type, status: "True" as const }));

/** Checks all of a Harvester provider's node types from vm-provider's own caches, on a cluster and on one a fifth of its size. */
export async function preflight(): Promise<Figure[]> {
  const lab = await Lab.start("simulated");
  try {
    const [small, large] = [await setUpCluster(lab, 100), await setUpCluster(lab, 500)];
    const rates = await compareThroughput({ small, large }, { rounds: 10, callsPerRound: 5, concurrency: 1 });
    return [
      {
        name: "preflight: ms for 50 types on 500 hosts with 10,000 pods",
        value: 1000 / median(rates.large),
        atMost: 200,
      },
      { name: "preflight: ms for the same on 100 hosts with 2,000 pods", value: 1000 / median(rates.small) },
      // A fifth more than linear is allowed for noise.
      { name: "preflight: time for five times the cluster", value: medianRatio(rates.small, rates.large), atMost: 6 },
    ];
  } finally {
    await lab.close();
  }
}

async function setUpCluster(lab: Lab, hosts: number): Promise<() => Promise<void>> {
  // Without controllers, nothing takes away the taint that new nodes get.
  const apiServerFlags = { "disable-admission-plugins": "TaintNodesByCondition" };
  const cluster = await lab.addCluster(`hosts-${hosts}`, { kind: "api-only", apiServerFlags });
  await install(cluster);
  await runInParallel([...Array(hosts).keys()], (index) => addHost(cluster, index));

  const nodeTypes = Array.from({ length: TYPES }, (_, index) => ({
    name: `type-${index}`,
    resources: { cpu: 1 + (index % 8), memory: `${2 + (index % 25)}Gi` },
    hostSelector: [{ key: "kubernetes.io/os", operator: "In" as const, values: ["linux"] }],
    devices: index % 5 === 0 ? [{ deviceName: A10 }] : [],
  }));
  const harvester = { clusterRef: { namespace: "default" }, image: "Ubuntu", network: "vlan10", nodeTypes };
  const provider: NodeProvider = { metadata: { name: "hci" }, spec: { harvester } };
  const backEnd = new VmBackEnd({ host: cluster.client, namespace: "default", log: lab.log, signal: lab.closed }, 0);
  return async () => {
    // A type that fails an early check, or skips one, would cost less.
    const incomplete = (await backEnd.offers(provider, [])).find(({ available, message }) => !available || message);
    if (incomplete) throw new Error(`${incomplete.name} was not counted in full: ${incomplete.message}`);
  };
}

async function install(cluster: Cluster): Promise<void> {
  const { client } = cluster;
  await cluster.addNamespace(LONGHORN_NAMESPACE);
  await installUpstream(client, {
    withStatus: [
      VirtualMachines,
      KubeVirtInstalls,
      LonghornNodes,
      LonghornSettings,
      BackingImages,
      PciDevices,
      PciDeviceClaims,
      VgpuDevices,
    ],
    without: [HarvesterImages, HarvesterSettings, NetworkAttachments],
  });
  const [metadata, labels] = [{ namespace: LONGHORN_NAMESPACE, name: "csi-provisioner" }, { app: "csi" }];
  const template = { metadata: { labels }, spec: { containers: [{ name: "csi", image: "csi" }] } };
  await client.create(Deployments, { metadata, spec: { selector: { matchLabels: labels }, template } });
  await client.patch(
    Deployments,
    metadata,
    { status: { replicas: 1, readyReplicas: 1, availableReplicas: 1 } },
    { subresource: "status" },
  );
  await client.create(CsiDrivers, { metadata: { name: LONGHORN_DRIVER }, spec: {} });
  await client.create(BackingImages, { metadata: { ...metadata, name: "ubuntu" } });
  await client.create(StorageClasses, {
    metadata: { name: "ubuntu" },
    provisioner: LONGHORN_DRIVER,
    parameters: { backingImage: "ubuntu" },
  });
  await client.create(NetworkAttachments, {
    metadata: { namespace: "default", name: "vlan10", labels: { [CLUSTER_NETWORK_LABEL]: "data" } },
  });
  await client.create(HarvesterImages, {
    metadata: { namespace: "default", name: "ubuntu" },
    spec: { displayName: "Ubuntu", sourceType: "upload" },
    status: { storageClassName: "ubuntu", conditions: [{ type: "Imported", status: "True" }] },
  });
}

async function addHost({ client }: Cluster, index: number): Promise<void> {
  const node = buildHostNode(index);
  const { name, labels } = node.metadata;
  const allocatable = {
    ...node.status?.allocatable,
    [KVM]: "1k",
    [TUN]: "1k",
    [VHOST_NET]: "1k",
    ...(index % 4 === 0 && { [A10]: "2" }),
  };
  await client.create(Nodes, {
    metadata: {
      name,
      labels: {
        ...labels,
        [SCHEDULABLE_LABEL]: "true",
        "machine-type.node.kubevirt.io/q35": "true",
        [getClusterNetworkLabel("data")]: "true",
      },
    },
    status: { ...node.status, allocatable },
  });
  await client.create(CsiNodes, { metadata: { name }, spec: { drivers: [{ name: LONGHORN_DRIVER, nodeID: name }] } });
  const metadata = { namespace: LONGHORN_NAMESPACE, name };
  await client.create(LonghornNodes, {
    metadata,
    spec: { allowScheduling: true, disks: { main: { allowScheduling: true } } },
  });
  const main = { conditions: HEALTHY, storageMaximum: 2 ** 40, storageAvailable: 2 ** 40 };
  await client.patch(
    LonghornNodes,
    metadata,
    { status: { conditions: HEALTHY, diskStatus: { main } } },
    { subresource: "status" },
  );
  for (let pod = 0; pod < PODS_PER_HOST; pod++) {
    const containers = [
      { name: "app", image: "app", resources: { requests: { cpu: "200m", memory: `${200 + pod * 50}Mi` } } },
    ];
    await client.create(Pods, {
      metadata: { namespace: "default", name: `${name}-${pod}` },
      spec: { nodeName: name, containers },
    });
  }
}
