// Keeps Karpenter from repairing a node that is still initializing, which would cut a longer initTimeout short.
//
// Upstream: `Repair.ShouldDisrupt` in controllers/disruption/repair.go also repairs a node that has never been Ready.
// Test: e2e/auto-nodes/day-two.test.ts, "leaves a node that has never worked to initTimeout". It checks only the
//   annotation, so read the upstream code.
import type { Client } from "@nodeyard/kube";
import { GROUP, type Node, Nodes } from "@nodeyard/types";

const DO_NOT_REPAIR = "karpenter.sh/do-not-repair";
/** Tells the shim's hold from one that the tenant has set. */
const HELD = `${GROUP}/initialising`;

/** What the cache of Nodes must keep. */
export const REPAIR_ANNOTATIONS = [DO_NOT_REPAIR, HELD];

/** By the tenant, and not by the hold. */
export function isRepairForbidden({ metadata: { annotations = {} } }: Node): boolean {
  return annotations[DO_NOT_REPAIR] === "true" && !annotations[HELD];
}

export async function holdRepair(tenant: Client, nodes: Node[]): Promise<void> {
  for (const { metadata } of nodes) {
    if (metadata.annotations?.[DO_NOT_REPAIR] !== "true")
      await tenant.patch(Nodes, metadata, { metadata: { annotations: { [DO_NOT_REPAIR]: "true", [HELD]: "true" } } });
  }
}

export async function releaseRepair(tenant: Client, nodes: Node[]): Promise<void> {
  for (const { metadata } of nodes) {
    if (metadata.annotations?.[HELD])
      await tenant.patch(Nodes, metadata, { metadata: { annotations: { [DO_NOT_REPAIR]: null, [HELD]: null } } });
  }
}
