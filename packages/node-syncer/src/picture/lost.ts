import { findCondition, formatTimestamp, type Labels, type Node } from "@nodeyard/types";
import { recordOn, taintId } from "../ownership.ts";
import { isReadinessTaint, type Picture, UNREACHABLE } from "./picture.ts";

export const LOST_REASON = "NodeLost";

export function isLost(node: Node | undefined): boolean {
  return !!node && findCondition(node, "Ready")?.reason === LOST_REASON;
}

/** What the syncer last showed, from the tenant's Node alone. */
export function readPicture(shown: Node): Picture {
  const { labels, annotations, taints, isCordoned, wasOnHost } = recordOn(shown);
  const pick = (map: Labels = {}, keys: string[]): Labels =>
    Object.fromEntries(Object.entries(map).filter(([key]) => keys.includes(key)));
  return {
    labels: pick(shown.metadata.labels, labels),
    annotations: pick(shown.metadata.annotations, annotations),
    taints: (shown.spec?.taints ?? []).filter((taint) => taints.includes(taintId(taint))),
    isCordoned,
    status: shown.status ?? {},
    wasOnHost,
  };
}

/** As a node controller marks a node that has gone silent. NoExecute evicts the pods that the host does not remove. */
export function markAsLost(picture: Picture, now: Date): Picture {
  const before = findCondition(picture, "Ready");
  const ready = {
    type: "Ready",
    status: "Unknown",
    reason: LOST_REASON,
    message: "The host has no such node for this cluster. It goes with its last pod.",
    lastHeartbeatTime: before?.lastHeartbeatTime,
    lastTransitionTime: (before?.status === "Unknown" && before.lastTransitionTime) || formatTimestamp(now),
  };
  const others = (picture.status.conditions ?? []).filter(({ type }) => type !== "Ready");
  const unreachable = ["NoSchedule", "NoExecute"].map((effect) => ({ key: UNREACHABLE, effect }));
  return {
    ...picture,
    taints: [...picture.taints.filter((taint) => !isReadinessTaint(taint)), ...unreachable],
    status: { ...picture.status, conditions: [...others, ready] },
  };
}
