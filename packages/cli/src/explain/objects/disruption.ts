// Karpenter's reasons for removing a node, in words.
import { findCondition, isConditionTrue, type NodeClaim, parseDuration } from "@nodeyard/types";
import { describeDriftReason } from "../../drift.ts";

export function describeDrift(nodeClaim: NodeClaim): string {
  const reason = findCondition(nodeClaim, "Drifted")?.reason ?? "";
  return `It has drifted (${reason}). ${describeDriftReason(reason)}`;
}

/** Undefined if it is not Karpenter that removes it. */
export function describeDisruption(nodeClaim: NodeClaim, nowMs: number): string | undefined {
  if (!isConditionTrue(nodeClaim, "DisruptionReason")) return describeExpiry(nodeClaim, nowMs);
  const reason = findCondition(nodeClaim, "DisruptionReason")?.reason;
  switch (reason) {
    case "Drifted":
      return describeDrift(nodeClaim);
    case "Empty":
      return "It is idle.";
    case "Underutilized":
      return "Its pods fit on other nodes, or on a cheaper one.";
    default:
      return `Karpenter removes it, for the reason ${reason}.`;
  }
}

/** Karpenter deletes an expired NodeClaim without a mark. */
function describeExpiry({ metadata, spec: { expireAfter = "Never" } }: NodeClaim, nowMs: number): string | undefined {
  if (expireAfter === "Never") return undefined;
  const endMs = metadata.deletionTimestamp ? Date.parse(metadata.deletionTimestamp) : nowMs;
  const hasExpired = endMs - Date.parse(metadata.creationTimestamp ?? "") >= parseDuration(expireAfter);
  return hasExpired ? `It is older than its pool's expireAfter of ${expireAfter}.` : undefined;
}
