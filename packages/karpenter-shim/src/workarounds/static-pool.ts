// Tells a static NodePool what capacity it has: by a limit, by a budget, and by whether its MachineClass is Ready.
//
// Upstream: `StaticDrift.ComputeCommands` in controllers/disruption/staticdrift.go does not ask whether an on-demand offering
//   is available. At the NodePool's limit on nodes it deletes first, and below that it creates a replacement.
//   `Controller.Reconcile` in controllers/static/provisioning/controller.go creates missing nodes with no back-off.
// Test: e2e/auto-nodes/day-two.test.ts, "deletes a static pool's node before its replacement, under deleteFirst".
// Test: e2e/auto-nodes/day-two.test.ts, "a blocked pool has created no NodeClaim that must fail".
// Test: e2e/auto-nodes/pools.test.ts, "keep a static quantity, and wait quietly for capacity that is missing".
import type { CapacityState } from "@nodeyard/auto-nodes/pools";
import type { Pool } from "@nodeyard/config/karpenter-shim";
import type { NodePool } from "@nodeyard/types";

/** Only a full pool with deleteFirst gets a limit. Any other without capacity gets a budget of zero. */
export function buildStaticFields(
  pool: Pool,
  replicas: number,
  state: CapacityState,
): Omit<NodePool["spec"], "template"> {
  const deletesFirst = pool.deleteFirst && state === "full";
  const budgets = state === "available" || deletesFirst ? pool.disruption.budgets : [{ nodes: "0" }];
  return {
    replicas,
    disruption: { consolidateAfter: "Never", budgets },
    limits: deletesFirst ? { nodes: replicas } : undefined,
  };
}

/** Whether the MachineClass must not be Ready, which is all that stops Karpenter from retrying in a tight loop. */
export function shouldPauseProvisioning(missingStaticNodes: number, state: CapacityState): boolean {
  return missingStaticNodes > 0 && state !== "available";
}
