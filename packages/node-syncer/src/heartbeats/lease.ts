// What a heartbeat writes, and when.
import { getNodeLeaseRef } from "@nodeyard/shared-nodes";
import { buildOwnerReference, formatMicroTimestamp, type Lease, type Node, Nodes } from "@nodeyard/types";
import { isOwned } from "../ownership.ts";

/** A kubelet's interval. */
export const MIN_INTERVAL_MS = 10_000;
/** The longest that is safe within a node controller's grace period of 40 s or more. */
const MAX_INTERVAL_MS = 30_000;
/** Between the two, this gives about thirty renewals a second. */
const MS_PER_NODE = 30;

export function buildNodeLease(node: Node, now: Date): Lease {
  const { name } = node.metadata;
  return {
    metadata: { ...getNodeLeaseRef(name), ownerReferences: [buildOwnerReference(Nodes, node)] },
    spec: { holderIdentity: name, leaseDurationSeconds: 40, renewTime: formatMicroTimestamp(now) },
  };
}

/** How long one renewal of every node's Lease takes. */
export function computeRoundMs(nodeCount: number): number {
  return Math.min(MAX_INTERVAL_MS, nodeCount * MS_PER_NODE);
}

export function computeIntervalMs(nodeCount: number): number {
  return Math.max(MIN_INTERVAL_MS, computeRoundMs(nodeCount));
}

/** Whether a Node was created, recreated or adopted. Any other change leaves its heartbeats as they are scheduled. */
export function isNewlyOwned(before: Node | undefined, after: Node | undefined): boolean {
  if (!after || !isOwned(after)) return false;
  return !before || !isOwned(before) || before.metadata.uid !== after.metadata.uid;
}
