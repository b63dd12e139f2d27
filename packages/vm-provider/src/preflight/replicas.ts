// Longhorn's rule for where a replica can go.
import {
  isConditionTrue,
  type LonghornDiskStatus,
  type LonghornNode,
  type LonghornSetting,
  type ReplicaScheduling,
  type StorageClass,
} from "@nodeyard/types";
import type { Lister } from "../cluster/reader.ts";

/** What a storage class asks for one disk. */
export interface ReplicaSpec {
  className: string;
  count: number;
  bytes: number;
  /** Longhorn's tags, which are not Kubernetes labels. */
  nodeTags: string[];
  diskTags: string[];
  isStrictLocal: boolean;
}

export interface ReplicaPolicy {
  minimalAvailablePercent: number;
  overProvisioningPercent: number;
  /** Whether a class with no tags may use tagged nodes, and tagged disks. */
  usesTaggedNodes: boolean;
  usesTaggedDisks: boolean;
  sharesHosts: boolean;
  allowsDegraded: boolean;
}

export function getReplicaSpec({ metadata, parameters = {} }: StorageClass, bytes: number): ReplicaSpec {
  const parseTags = (list = ""): string[] =>
    list
      .split(",")
      .map((tag) => tag.trim())
      .filter(Boolean);
  return {
    className: metadata.name,
    count: Number(parameters.numberOfReplicas) || 3,
    bytes,
    nodeTags: parseTags(parameters.nodeSelector),
    diskTags: parseTags(parameters.diskSelector),
    isStrictLocal: parameters.dataLocality === "strict-local",
  };
}

/** A Setting that is missing means its default. Some hold a value for each data engine. */
export function getReplicaPolicy(
  settings: Pick<Lister<LonghornSetting>, "get">,
  { parameters = {} }: StorageClass,
): ReplicaPolicy {
  const read = (name: string, fallback: string): string => {
    const text = settings.get(name)?.value || fallback;
    if (!text.startsWith("{")) return text;
    return (JSON.parse(text) as Record<string, string | undefined>)[parameters.dataEngine ?? "v1"] ?? fallback;
  };
  const classSoftAntiAffinity = { enabled: true, disabled: false }[parameters.replicaSoftAntiAffinity ?? ""];
  return {
    minimalAvailablePercent: Number(read("storage-minimal-available-percentage", "25")),
    overProvisioningPercent: Number(read("storage-over-provisioning-percentage", "100")),
    usesTaggedNodes: read("allow-empty-node-selector-volume", "true") === "true",
    usesTaggedDisks: read("allow-empty-disk-selector-volume", "true") === "true",
    sharesHosts: classSoftAntiAffinity ?? read("replica-soft-anti-affinity", "false") === "true",
    allowsDegraded: read("allow-volume-creation-with-degraded-availability", "true") === "true",
  };
}

/** A tag that the class selects and that no Longhorn node or disk has. */
export function findUnknownTag(
  nodes: LonghornNode[],
  { nodeTags, diskTags }: ReplicaSpec,
): { kind: "node" | "disk"; name: string } | undefined {
  const listDiskTags = ({ spec }: LonghornNode): string[] =>
    Object.values(spec?.disks ?? {}).flatMap(({ tags = [] }) => tags);
  const nodeTag = nodeTags.find((tag) => !nodes.some(({ spec }) => spec?.tags?.includes(tag)));
  if (nodeTag) return { kind: "node", name: nodeTag };
  const diskTag = diskTags.find((tag) => !nodes.some((node) => listDiskTags(node).includes(tag)));
  return diskTag ? { kind: "disk", name: diskTag } : undefined;
}

/** The hosts that can take a replica. */
export function findReplicaHosts(nodes: LonghornNode[], replicas: ReplicaSpec, policy: ReplicaPolicy): Set<string> {
  const canHold = ({ spec = {}, status = {} }: LonghornNode): boolean =>
    isSchedulable(spec, status, replicas.nodeTags, policy.usesTaggedNodes) &&
    Object.entries(spec.disks ?? {}).some(([name, disk]) => {
      const state = status.diskStatus?.[name] ?? {};
      const isUsable = isSchedulable(disk, state, replicas.diskTags, policy.usesTaggedDisks);
      return isUsable && hasSpace(state, disk.storageReserved ?? 0, replicas.bytes, policy);
    });
  return new Set(nodes.filter(canHold).map(({ metadata }) => metadata.name));
}

function isSchedulable(
  spec: ReplicaScheduling,
  status: LonghornDiskStatus,
  wanted: string[],
  usesTagged: boolean,
): boolean {
  const { allowScheduling = false, evictionRequested, tags = [] } = spec;
  const hasTags = wanted.length > 0 ? wanted.every((tag) => tags.includes(tag)) : usesTagged || tags.length === 0;
  return (
    allowScheduling &&
    !evictionRequested &&
    hasTags &&
    isConditionTrue({ status }, "Ready") &&
    isConditionTrue({ status }, "Schedulable")
  );
}

function hasSpace(disk: LonghornDiskStatus, reserved: number, bytes: number, policy: ReplicaPolicy): boolean {
  const { storageAvailable = 0, storageMaximum = 0, storageScheduled = 0 } = disk;
  return (
    storageAvailable > (storageMaximum * policy.minimalAvailablePercent) / 100 &&
    bytes + storageScheduled <= ((storageMaximum - reserved) * policy.overProvisioningPercent) / 100
  );
}
