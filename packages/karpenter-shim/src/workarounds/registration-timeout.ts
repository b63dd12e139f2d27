// Lets a join take 15 minutes or more, by moving the time of the NodeClaim's Registered condition forward.
//
// Upstream: `Liveness.Reconcile` in controllers/nodeclaim/lifecycle/liveness.go deletes a NodeClaim 15 minutes after that
//   time, and has no setting for it.
// Test: e2e/auto-nodes/failure.test.ts, "is slow outlasts Karpenter's own 15 minutes under a longer joinTimeout".
import type { Client } from "@nodeyard/kube";
import { findCondition, formatTimestamp, type NodeClaim, NodeClaims } from "@nodeyard/types";
import { type Deadline, SLOW_AFTER_MS } from "../machines/lifecycle/deadline.ts";

const KARPENTER_TIMEOUT_MS = 15 * 60_000;
/** The shim must give up first, because it backs off the offering and tells the tenant. */
const MARGIN_MS = 120_000;

/** The time that Registered needs for Karpenter to wait past `deadline`, if it needs another now. */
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
  // timeout would be cut short, which is corrected only for a machine that is about to meet it.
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
