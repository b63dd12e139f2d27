// Karpenter deletes a NodeClaim 15 minutes after its Registered condition last changed, and has no setting for that.
// Moving that time forward is the only way to wait longer. e2e/auto-nodes/failure.test.ts shows that it still works.
import type { Client } from "@nodeyard/kube";
import { findCondition, formatTimestamp, type NodeClaim, NodeClaims } from "@nodeyard/types";
import type { Deadline } from "../machines/phase.ts";

const KARPENTER_TIMEOUT_MS = 15 * 60_000;
/** The shim must give up first, because it rests the offering and tells the tenant. */
const MARGIN_MS = 120_000;
/** A machine that is still starting is looked at this often. Most join before that, and so cost no write. */
export const SLOW_AFTER_MS = 60_000;

/** The time that Registered needs for Karpenter to outwait `deadline`, if it needs another now. */
export function computeRegisteredTime(
  nodeClaim: NodeClaim,
  { at, timeoutMs }: Deadline,
  now = Date.now(),
): string | undefined {
  const registered = findCondition(nodeClaim, "Registered");
  const since = Date.parse(registered?.lastTransitionTime ?? "");
  const karpenterDeadline = since + KARPENTER_TIMEOUT_MS;
  if (registered?.status !== "Unknown" || karpenterDeadline > at + SLOW_AFTER_MS / 4) return undefined;
  // Karpenter counts from the NodeClaim's creation, by the tenant's clock. If that clock is behind, even a shorter
  // timeout would be cut short, which is put right only for a machine that is about to meet it.
  const dueAt = timeoutMs < KARPENTER_TIMEOUT_MS ? karpenterDeadline - MARGIN_MS : since + SLOW_AFTER_MS;
  return now >= dueAt ? formatTimestamp(new Date(at + MARGIN_MS - KARPENTER_TIMEOUT_MS)) : undefined;
}

/** Keeps Karpenter from giving up on a slow machine before `deadline`. */
export async function extendRegistrationTimeout(tenant: Client, cached: NodeClaim, deadline: Deadline): Promise<void> {
  const nodeClaim = computeRegisteredTime(cached, deadline) && (await tenant.get(NodeClaims, cached.metadata));
  const lastTransitionTime = nodeClaim && computeRegisteredTime(nodeClaim, deadline);
  if (!nodeClaim || !lastTransitionTime) return;
  const conditions = nodeClaim.status?.conditions?.map((condition) =>
    condition.type === "Registered" ? { ...condition, lastTransitionTime } : condition,
  );
  const patch = { metadata: { resourceVersion: nodeClaim.metadata.resourceVersion }, status: { conditions } };
  await tenant.patch(NodeClaims, nodeClaim.metadata, patch, { subresource: "status" });
}
