// Compares the desired Node with the tenant's, and builds the writes that make them agree.
import { isDeepStrictEqual } from "node:util";
import type { Patch } from "@nodeyard/kube";
import { fits, type Labels, type Node, type NodeStatus, type ResourceList, type Taint } from "@nodeyard/types";
import { type DesiredNode, findReadinessTaint, isReadinessTaint } from "../desired-node/desired-node.ts";
import { findSyncedParts, getTaintId, OWNER_LABELS, RECORD_ANNOTATION, type SyncRecord } from "../ownership.ts";

function buildRecordAnnotation(desired: DesiredNode, isCordoned: boolean): Labels {
  const { labels, annotations, taints, wasOnHost, tenant } = desired;
  const keys = {
    labels: Object.keys(labels).sort(),
    annotations: Object.keys(annotations).sort(),
    taints: taints.map(getTaintId),
  };
  return { [RECORD_ANNOTATION]: JSON.stringify({ ...keys, isCordoned, wasOnHost, tenant } satisfies SyncRecord) };
}

/** Includes the status and the label that makes vCluster ignore the Node, so that no one sees it incomplete. */
export function buildNode(name: string, desired: DesiredNode): Node {
  const { labels, annotations, taints, isCordoned, status } = desired;
  return {
    metadata: {
      name,
      labels: { ...labels, ...OWNER_LABELS },
      annotations: { ...annotations, ...buildRecordAnnotation(desired, isCordoned) },
    },
    spec: { taints, unschedulable: isCordoned },
    status,
  };
}

/** What to change outside the status, if anything. On a conflict the host wins. */
export function buildNodePatch(node: Node, desired: DesiredNode): Patch<Node> | undefined {
  const { metadata, spec: { taints: current = [], unschedulable: isCordoned = false } = {} } = node;
  const record = findSyncedParts(node);
  const isCordonedByTenant = isCordoned && !record.isCordoned;
  const unschedulable = isCordonedByTenant || desired.isCordoned;
  const nextRecord = buildRecordAnnotation(desired, desired.isCordoned && !isCordonedByTenant);

  const labels = diffMap(metadata.labels, { ...desired.labels, ...OWNER_LABELS }, record.labels);
  const annotations = diffMap(metadata.annotations, { ...desired.annotations, ...nextRecord }, record.annotations);
  const taints = mergeTaints(current, desired, record);
  const isSpecUnchanged = unschedulable === isCordoned && isDeepStrictEqual(taints, current);
  if (!labels && !annotations && isSpecUnchanged) return undefined;
  return {
    metadata: { resourceVersion: metadata.resourceVersion, labels, annotations },
    spec: { taints, unschedulable },
  };
}

function diffMap(
  current: Labels = {},
  wanted: Labels,
  previousKeys: string[],
): Record<string, string | null> | undefined {
  const removed = previousKeys.filter((key) => Object.hasOwn(current, key) && !Object.hasOwn(wanted, key));
  const changed = Object.entries(wanted).filter(([key, value]) => current[key] !== value);
  const entries = [...removed.map((key): [string, null] => [key, null]), ...changed];
  return entries.length > 0 ? Object.fromEntries<string | null>(entries) : undefined;
}

/** Taints keep their order and timeAdded, so that a node controller in the tenant has nothing to undo. */
function mergeTaints(current: Taint[], desired: DesiredNode, record: SyncRecord): Taint[] {
  const wanted = new Map(desired.taints.map((taint) => [getTaintId(taint), taint]));
  const isOutdated = (taint: Taint): boolean =>
    isReadinessTaint(taint) && taint.key !== findReadinessTaint(desired)?.key;
  const kept = current.flatMap((taint) => {
    const host = wanted.get(getTaintId(taint));
    wanted.delete(getTaintId(taint));
    if (host) return [(host.value ?? "") === (taint.value ?? "") ? taint : host];
    return record.taints.includes(getTaintId(taint)) || isOutdated(taint) ? [] : [taint];
  });
  return [...kept, ...wanted.values()];
}

/** Ignores heartbeat times, and how the API server formats a quantity or an empty field. */
export function isSameStatus(a: NodeStatus = {}, b: NodeStatus): boolean {
  const serialize = ({ conditions = [], addresses = [], daemonEndpoints, nodeInfo }: NodeStatus): string =>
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
    serialize(a) === serialize(b)
  );
}

/** Faster than a deep comparison, which matters because images are most of a Node and this runs for each of its events. */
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
export function shareImages(tenantNode: Node, host: Node | undefined): Node {
  const images = host?.status?.images;
  if (images && tenantNode.status && isSameImages(tenantNode.status.images, images)) tenantNode.status.images = images;
  return tenantNode;
}
