// From a picture and the tenant's Node, to the writes that make them agree.
import { isDeepStrictEqual } from "node:util";
import type { Patch } from "@nodeyard/kube";
import { fits, type Labels, type Node, type NodeStatus, type ResourceList, type Taint } from "@nodeyard/types";
import { findSyncedParts, OWNER_LABELS, RECORD_ANNOTATION, type SyncRecord, taintId } from "./ownership.ts";
import { findReadinessTaint, isReadinessTaint, type Picture } from "./picture/picture.ts";

function recordFor(picture: Picture, isCordoned: boolean): Labels {
  const { labels, annotations, taints, wasOnHost, tenant } = picture;
  const keys = {
    labels: Object.keys(labels).sort(),
    annotations: Object.keys(annotations).sort(),
    taints: taints.map(taintId),
  };
  return { [RECORD_ANNOTATION]: JSON.stringify({ ...keys, isCordoned, wasOnHost, tenant } satisfies SyncRecord) };
}

/** Whole, with its status and the label that keeps vCluster off, so that no one sees it half made. */
export function newNode(name: string, picture: Picture): Node {
  const { labels, annotations, taints, isCordoned, status } = picture;
  return {
    metadata: {
      name,
      labels: { ...labels, ...OWNER_LABELS },
      annotations: { ...annotations, ...recordFor(picture, isCordoned) },
    },
    spec: { taints, unschedulable: isCordoned },
    status,
  };
}

/** What to change outside the status, if anything. On a clash the host wins. */
export function patchFor(node: Node, picture: Picture): Patch<Node> | undefined {
  const { metadata, spec: { taints: present = [], unschedulable: isCordoned = false } = {} } = node;
  const record = findSyncedParts(node);
  const isTenantsCordon = isCordoned && !record.isCordoned;
  const unschedulable = isTenantsCordon || picture.isCordoned;
  const nextRecord = recordFor(picture, picture.isCordoned && !isTenantsCordon);

  const labels = mapPatch(metadata.labels, { ...picture.labels, ...OWNER_LABELS }, record.labels);
  const annotations = mapPatch(metadata.annotations, { ...picture.annotations, ...nextRecord }, record.annotations);
  const taints = taintsFor(present, picture, record);
  const isSpecRight = unschedulable === isCordoned && isDeepStrictEqual(taints, present);
  if (!labels && !annotations && isSpecRight) return undefined;
  return {
    metadata: { resourceVersion: metadata.resourceVersion, labels, annotations },
    spec: { taints, unschedulable },
  };
}

function mapPatch(present: Labels = {}, wanted: Labels, formerly: string[]): Record<string, string | null> | undefined {
  const removed = formerly.filter((key) => Object.hasOwn(present, key) && !Object.hasOwn(wanted, key));
  const changed = Object.entries(wanted).filter(([key, value]) => present[key] !== value);
  const entries = [...removed.map((key): [string, null] => [key, null]), ...changed];
  return entries.length > 0 ? Object.fromEntries<string | null>(entries) : undefined;
}

/** Taints keep their place and their time, so that a node controller in the tenant has nothing to undo. */
function taintsFor(present: Taint[], picture: Picture, record: SyncRecord): Taint[] {
  const wanted = new Map(picture.taints.map((taint) => [taintId(taint), taint]));
  const isOutdated = (taint: Taint): boolean =>
    isReadinessTaint(taint) && taint.key !== findReadinessTaint(picture)?.key;
  const kept = present.flatMap((taint) => {
    const host = wanted.get(taintId(taint));
    wanted.delete(taintId(taint));
    if (host) return [(host.value ?? "") === (taint.value ?? "") ? taint : host];
    return record.taints.includes(taintId(taint)) || isOutdated(taint) ? [] : [taint];
  });
  return [...kept, ...wanted.values()];
}

/** Heartbeat times do not count, nor does the way that the API server spells a quantity or an empty field. */
export function isSameStatus(a: NodeStatus = {}, b: NodeStatus): boolean {
  const essence = ({ conditions = [], addresses = [], daemonEndpoints, nodeInfo }: NodeStatus): string =>
    JSON.stringify([
      conditions.map((c) => [c.type, c.status, c.reason ?? "", c.message ?? "", c.lastTransitionTime ?? ""]),
      addresses.map(({ type, address }) => [type, address]),
      daemonEndpoints?.kubeletEndpoint?.Port ?? 0,
      Object.entries(nodeInfo ?? {})
        .filter(([, value]) => value)
        .sort(([x], [y]) => (x < y ? -1 : 1)),
    ]);
  const isSameList = (x: ResourceList = {}, y: ResourceList = {}): boolean =>
    isDeepStrictEqual(x, y) || (fits(x, y) && fits(y, x));
  return (
    isSameList(a.capacity, b.capacity) &&
    isSameList(a.allocatable, b.allocatable) &&
    isSameImages(a.images, b.images) &&
    essence(a) === essence(b)
  );
}

/** By hand, because images are most of a Node and this runs for each of its events. */
function isSameImages(a: NodeStatus["images"] = [], b: NodeStatus["images"] = []): boolean {
  const isSame = ({ names = [], sizeBytes }: (typeof a)[number], index: number): boolean => {
    const { names: others = [], sizeBytes: otherSize } = b[index] ?? {};
    return (
      sizeBytes === otherSize &&
      names?.length === others?.length &&
      (names ?? []).every((name, at) => name === others[at])
    );
  };
  return a === b || (a.length === b.length && a.every(isSame));
}

/** Lets the two caches hold one copy of a node's images. */
export function sharingImages(shown: Node, host: Node | undefined): Node {
  const images = host?.status?.images;
  if (images && shown.status && isSameImages(shown.status.images, images)) shown.status.images = images;
  return shown;
}
