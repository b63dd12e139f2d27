// Reads from the message of a condition which taint Karpenter is waiting for. It is only ever shown, never acted on.
//
// Upstream: `Initialization.Reconcile` in controllers/nodeclaim/lifecycle/initialization.go names the taint nowhere else.
// Test: e2e/auto-nodes/node-pools.test.ts, "a start-up taint that nothing removes is named".
import { findCondition, type NodeClaim } from "@nodeyard/types";

export function findRemainingStartupTaint(nodeClaim: NodeClaim): string | undefined {
  return /Taint "([\w./=:-]+)" still exists/.exec(findCondition(nodeClaim, "Initialized")?.message ?? "")?.[1];
}
