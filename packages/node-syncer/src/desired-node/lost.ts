import { findCondition, formatTimestamp, type Labels, type Node } from "@nodeyard/types";
import { getTaintId, readSyncRecord } from "../ownership.ts";
import { type DesiredNode, isReadinessTaint, UNREACHABLE } from "./desired-node.ts";

export const LOST_REASON = "NodeLost";

export function isLost(node: Node | undefined): boolean {
  return !!node && findCondition(node, "Ready")?.reason === LOST_REASON;
}

/** What the syncer last wrote, recovered from the tenant's Node. */
export function readDesiredNode(tenantNode: Node): DesiredNode {
  const { labels, annotations, taints, isCordoned, wasOnHost } = readSyncRecord(tenantNode);
  const pick = (map: Labels = {}, keys: string[]): Labels =>
    Object.fromEntries(Object.entries(map).filter(([key]) => keys.includes(key)));
  return {
    labels: pick(tenantNode.metadata.labels, labels),
    annotations: pick(tenantNode.metadata.annotations, annotations),
    taints: (tenantNode.spec?.taints ?? []).filter((taint) => taints.includes(getTaintId(taint))),
    isCordoned,
    status: tenantNode.status ?? {},
    wasOnHost,
  };
}

/** Marks it as a node controller marks an unreachable node. NoExecute evicts the pods that the host does not remove. */
export function markAsLost(desired: DesiredNode, now: Date): DesiredNode {
  const before = findCondition(desired, "Ready");
  const ready = {
    type: "Ready",
    status: "Unknown",
    reason: LOST_REASON,
    message: "The host has no such node for this cluster. It goes with its last pod.",
    lastHeartbeatTime: before?.lastHeartbeatTime,
    lastTransitionTime: (before?.status === "Unknown" && before.lastTransitionTime) || formatTimestamp(now),
  };
  const others = (desired.status.conditions ?? []).filter(({ type }) => type !== "Ready");
  const unreachable = ["NoSchedule", "NoExecute"].map((effect) => ({ key: UNREACHABLE, effect }));
  return {
    ...desired,
    taints: [...desired.taints.filter((taint) => !isReadinessTaint(taint)), ...unreachable],
    status: { ...desired.status, conditions: [...others, ready] },
  };
}
