import { type Client, Controller, Informer, type Log, runTogether } from "@nodeyard/kube";
import {
  BackingImages,
  CLUSTER_NETWORK_LABEL,
  type Condition,
  CsiDrivers,
  CsiNodes,
  Deployments,
  getClusterNetworkLabel,
  HarvesterImages,
  HarvesterSettings,
  type KubeObject,
  type Labels,
  LONGHORN_DRIVER,
  LONGHORN_NAMESPACE,
  LonghornNodes,
  LonghornSettings,
  NetworkAttachments,
  Nodes,
  parseKey,
  parseQuantity,
  PciDeviceClaims,
  PciDevices,
  type Resource,
  type ResourceList,
  SCHEDULABLE_LABEL,
  type StorageClass,
  StorageClasses,
  toNumber,
  VgpuDevices,
  VirtualMachineInstances,
  VirtualMachines,
} from "@nodeyard/types";
import type { Cluster } from "../../clusters/cluster.ts";
import { BUSYBOX_IMAGE } from "../../tools/image.ts";
import { until } from "../../until.ts";
import { installUpstream } from "../upstream-definitions.ts";
import { reconcileDisks } from "./disks.ts";
import { reconcileInstance } from "./instances.ts";

export interface HarvesterHost {
  labels?: Labels;
  resources?: ResourceList;
  /** Those that reach it. */
  clusterNetworks?: string[];
  /** The resource name of its one GPU, whose passthrough is enabled. */
  gpu?: string;
  /** Whether Longhorn has a disk there. */
  hasDisk?: boolean;
}

export interface ImageOptions extends Pick<StorageClass, "parameters" | "allowedTopologies"> {
  displayName?: string;
  virtualSize?: string;
}

const HEALTHY: Condition[] = ["Ready", "Schedulable"].map((type) => ({ type, status: "True" }));
const TERABYTE = 2 ** 40;

/** A stand-in for what Harvester adds to KubeVirt. Its hosts are simulated, also where its guests are real. */
export class HarvesterStandIn {
  private readonly client: Client;

  constructor(
    private readonly cluster: Cluster,
    private readonly startHost: (name: string, resources: ResourceList) => void,
    private readonly log: Log,
  ) {
    this.client = cluster.client;
  }

  async install(): Promise<void> {
    const { client } = this;
    const withStatus = [LonghornNodes, LonghornSettings, BackingImages, PciDevices, PciDeviceClaims, VgpuDevices];
    await Promise.all([
      installUpstream(client, { withStatus, without: [HarvesterImages, HarvesterSettings] }),
      this.cluster.addNamespace(LONGHORN_NAMESPACE),
      client.create(CsiDrivers, { metadata: { name: LONGHORN_DRIVER }, spec: {} }),
    ]);
    const [name, labels] = ["csi-provisioner", { app: "csi-provisioner" }];
    const template = { metadata: { labels }, spec: { containers: [{ name, image: BUSYBOX_IMAGE }] } };
    const spec = { selector: { matchLabels: labels }, template };
    await client.create(Deployments, { metadata: { namespace: LONGHORN_NAMESPACE, name }, spec });
  }

  run(signal: AbortSignal): Promise<void> {
    const { client, log } = this;
    const vms = new Informer(client, VirtualMachines, { log });
    const reconcile = async (key: string): Promise<void> => {
      const vm = vms.get(key) && (await client.get(VirtualMachines, parseKey(key)));
      if (vm) await reconcileDisks(client, vm);
    };
    const controller = new Controller({ name: "harvester", log, reconcile }).watch(vms);
    const instances = new Informer(client, VirtualMachineInstances, { log });
    const follow = async (key: string): Promise<void> => {
      const instance = instances.get(key);
      if (instance) await reconcileInstance(client, instance);
    };
    const follower = new Controller({ name: "harvester-instances", log, reconcile: follow }).watch(instances);
    return runTogether(
      signal,
      [vms, controller, instances, follower].map((part) => (stop) => part.run(stop)),
    );
  }

  async addHost(name: string, host: HarvesterHost = {}): Promise<void> {
    const { client } = this;
    const { resources = { cpu: 16, memory: "64Gi" }, clusterNetworks = ["data"], gpu, hasDisk = !gpu } = host;
    this.startHost(name, { ...resources, ...(gpu && { [gpu]: 1 }) });
    await until(`the host ${name}`, async () => {
      const node = await client.get(Nodes, { name });
      return node?.metadata.labels?.[SCHEDULABLE_LABEL] && !node.spec?.taints?.length;
    });
    const reach = Object.fromEntries(clusterNetworks.map((network) => [getClusterNetworkLabel(network), "true"]));
    await client.patch(Nodes, { name }, { metadata: { labels: { ...reach, ...host.labels } } });
    await client.create(CsiNodes, { metadata: { name }, spec: { drivers: [{ name: LONGHORN_DRIVER, nodeID: name }] } });

    const disk = { conditions: HEALTHY, storageMaximum: TERABYTE, storageAvailable: TERABYTE, storageScheduled: 0 };
    await this.createWithStatus(LonghornNodes, {
      metadata: { namespace: LONGHORN_NAMESPACE, name },
      spec: { allowScheduling: true, disks: hasDisk ? { main: { allowScheduling: true } } : {} },
      status: { conditions: HEALTHY, diskStatus: hasDisk ? { main: disk } : {} },
    });
    if (!gpu) return;
    const metadata = { name: `${name}-000001000` };
    await this.createWithStatus(PciDevices, {
      metadata,
      status: { nodeName: name, resourceName: gpu, iommuGroup: "1" },
    });
    await this.createWithStatus(PciDeviceClaims, { metadata, status: { passthroughEnabled: true } });
  }

  /** An imported image, as `namespace/name`. Gives the name of its storage class and backing image. */
  async addImage(
    key: string,
    { displayName, virtualSize = "3500Mi", parameters, allowedTopologies }: ImageOptions = {},
  ): Promise<string> {
    const { client } = this;
    const metadata = parseKey(key);
    const image = await client.create(HarvesterImages, {
      metadata,
      spec: { displayName: displayName ?? metadata.name, sourceType: "upload" },
    });
    const name = `lh-${image.metadata.uid}`;
    const size = { virtualSize: toNumber(parseQuantity(virtualSize)) };
    await this.createWithStatus(BackingImages, { metadata: { namespace: LONGHORN_NAMESPACE, name }, status: size });
    await client.create(StorageClasses, {
      metadata: { name },
      provisioner: LONGHORN_DRIVER,
      parameters: { backingImage: name, numberOfReplicas: "3", migratable: "true", ...parameters },
      allowedTopologies,
    });
    const conditions: Condition[] = [{ type: "Imported", status: "True" }];
    await client.patch(HarvesterImages, metadata, { status: { ...size, storageClassName: name, conditions } });
    return name;
  }

  /** A VM network, as `namespace/name`. */
  async addNetwork(key: string, clusterNetwork = "data"): Promise<void> {
    await this.client.create(NetworkAttachments, {
      metadata: { ...parseKey(key), labels: { [CLUSTER_NETWORK_LABEL]: clusterNetwork } },
    });
  }

  async createWithStatus<T extends KubeObject>(resource: Resource<T>, object: NoInfer<T>): Promise<void> {
    const { metadata } = await this.client.create(resource, object);
    await this.client.update(resource, { ...object, metadata }, { subresource: "status" });
  }
}
