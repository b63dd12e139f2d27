// What is left of machines that have gone.
import { isDeleting, NodeClaims, Nodes, type ObjectRef } from "@nodeyard/types";
import type { Context } from "../context.ts";
import { releaseBelongings } from "./belongings.ts";

/** For a claim that a live read has shown to be gone. */
export async function clearAway(context: Context, claim: ObjectRef): Promise<void> {
  const { tenant, nodeClaims, nodes, karpenter, log } = context;
  for (const nodeClaim of nodeClaims.lookUp("claim", claim.name)) {
    if (!isDeleting(nodeClaim)) await tenant.delete(NodeClaims, nodeClaim.metadata);
  }
  for (const node of nodes.lookUp("claim", claim.name)) await tenant.delete(Nodes, node.metadata);
  await releaseBelongings(context, claim);
  karpenter.wake();
  log.info({ claim: claim.name }, "machine gone");
}
