import type { Platform } from "@nodeyard/auto-nodes/node-types";
import {
  BackingImages,
  CLUSTER_NETWORK_LABEL,
  CsiDrivers,
  Deployments,
  HarvesterImages,
  type KubeObject,
  LONGHORN_DRIVER,
  LONGHORN_NAMESPACE,
  LonghornNodes,
  NetworkAttachments,
  Nodes,
  type Resource,
  StorageClasses,
} from "@nodeyard/types";
import { type ClusterReader, createLister, type Lister, type ListOptions } from "../cluster/reader.ts";
import { checkFeasibility, type Feasibility } from "../preflight/feasibility.ts";
import { buildImage, buildLonghornNode, buildNode, buildTemplate } from "./objects.ts";

type Kind = Pick<Resource<KubeObject>, "apiVersion" | "kind">;

const toKindKey = ({ apiVersion, kind }: Kind): string => `${apiVersion}/${kind}`;

/** A ClusterReader over objects in memory. It selects by namespace only. */
export class FakeCluster implements ClusterReader {
  private readonly kinds = new Map<string, object[] | "forbidden" | "not served">();

  constructor(private readonly platform: Platform = "kubeVirt") {}

  /** Replaces all objects of the kind. */
  set(kind: Kind, ...objects: object[]): this {
    this.kinds.set(toKindKey(kind), objects);
    return this;
  }

  forbid(...kinds: Kind[]): this {
    for (const kind of kinds) this.kinds.set(toKindKey(kind), "forbidden");
    return this;
  }

  removeCrd(kind: Kind): this {
    this.kinds.set(toKindKey(kind), "not served");
    return this;
  }

  read<T extends KubeObject>(resource: Resource<T>, options: ListOptions<T> = {}): Promise<Lister<T> | undefined> {
    const { namespace, trim = (object) => object } = options;
    const objects = this.kinds.get(toKindKey(resource)) ?? [];
    if (objects === "forbidden") return Promise.resolve(undefined);
    if (objects === "not served") return Promise.resolve(createLister<T>([], false));
    const selected = (objects as T[]).filter(({ metadata }) => !namespace || metadata.namespace === namespace);
    return Promise.resolve(createLister(selected.map(trim)));
  }

  /** Runs the preflight's checks for a node type with these fields. */
  check(type: object = {}): Promise<Feasibility> {
    return checkFeasibility(buildTemplate(type, { image: "os" }, this.platform), this);
  }

  /** The reason and message of the first failed check. */
  async findFailure(type: object = {}): Promise<string | undefined> {
    const { failure } = await this.check(type);
    return failure && `${failure.reason}: ${failure.message}`;
  }
}

/** One healthy host, `a`, and the storage class `local`. */
export function createKubeVirt(): FakeCluster {
  return new FakeCluster()
    .set(Nodes, buildNode("a"))
    .set(StorageClasses, { metadata: { name: "local" }, provisioner: "example.org/local" });
}

/** One healthy host, `a`, the image `default/os` on Longhorn with one replica, and the network `default/vlan10`. */
export function createHarvester(parameters: Record<string, string> = {}): FakeCluster {
  const namespace = LONGHORN_NAMESPACE;
  const storageClass = {
    metadata: { name: "longhorn-os" },
    provisioner: LONGHORN_DRIVER,
    parameters: { backingImage: "os", numberOfReplicas: "1", migratable: "true", ...parameters },
  };
  const network = { metadata: { namespace: "default", name: "vlan10", labels: { [CLUSTER_NETWORK_LABEL]: "data" } } };
  return new FakeCluster("harvester")
    .set(Nodes, buildNode("a"))
    .set(HarvesterImages, buildImage("default/os"))
    .set(StorageClasses, storageClass)
    .set(NetworkAttachments, network)
    .set(BackingImages, { metadata: { namespace, name: "os" } })
    .set(CsiDrivers, { metadata: { name: LONGHORN_DRIVER } })
    .set(Deployments, { metadata: { namespace, name: "csi-provisioner" }, status: { availableReplicas: 1 } })
    .set(LonghornNodes, buildLonghornNode("a"));
}
