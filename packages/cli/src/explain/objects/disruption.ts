// Karpenter's reasons for removing a node, in words.
import { findCondition, isConditionTrue, type NodeClaim, type NodePool, parseDuration } from "@nodeyard/types";

const DRIFTS: Record<string, string> = {
  PoolRemoved: "its pool was removed",
  TypeNotInPool: "its pool no longer has its type",
  TemplateChanged: "its type's template has changed",
  TypeChanged: "its type's size or reservations, or the kubelet's config, have changed",
  PropertiesChanged: "its pool's properties or its type's labels have changed",
  KubernetesVersionChanged: "the tenant has another version of Kubernetes",
  EndpointChanged: "the tenant has another endpoint",
  NodePoolDrifted: "its pool's labels, taints, expiry or grace period have changed",
  RequirementsDrifted: "its NodePool's requirements rule it out",
};

export function describeDrift(nodeClaim: NodeClaim): string {
  const reason = findCondition(nodeClaim, "Drifted")?.reason ?? "";
  return `It has drifted (${reason})${Object.hasOwn(DRIFTS, reason) ? `: ${DRIFTS[reason]}` : ""}.`;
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

/** Only a budget without a schedule is known to apply now. */
export function isBudgetZero({ spec }: NodePool, disruption: string): boolean {
  return (spec.disruption?.budgets ?? []).some(
    ({ nodes, schedule, reasons }) => parseInt(nodes) === 0 && !schedule && (reasons?.includes(disruption) ?? true),
  );
}
