// What is left of machines that have gone.
import { isConditionTrue, isDeleting, MachineClaims, NodeClaims, Nodes, type ObjectRef } from "@nodeyard/types";
import type { Context } from "../../informers.ts";
import { deleteDependents } from "../dependents.ts";

/** For a claim that a live read has shown to be gone. */
export async function clearAway(context: Context, claim: ObjectRef): Promise<void> {
  const { tenant, nodeClaims, nodes, karpenter, log } = context;
  for (const nodeClaim of nodeClaims.byIndex("claim", claim.name)) {
    if (!isDeleting(nodeClaim)) await tenant.delete(NodeClaims, nodeClaim.metadata);
  }
  for (const node of nodes.byIndex("claim", claim.name)) await tenant.delete(Nodes, node.metadata);
  await deleteDependents(context, claim);
  karpenter.wake();
  log.info({ claim: claim.name }, "machine gone");
}

/**
 * A restore of the tenant can bring back the NodeClaim of a machine that never joined and has gone. Karpenter collects only
 * registered ones, so its pods would wait a quarter of an hour. With no Node, deleting it costs no pod.
 */
export async function deleteStaleNodeClaims(context: Context, claim: ObjectRef): Promise<void> {
  const { host, tenant, nodeClaims, nodes, karpenter, log } = context;
  const stale = nodeClaims
    .byIndex("claim", claim.name)
    .filter((each) => !isDeleting(each) && !isConditionTrue(each, "Registered"));
  if (stale.length === 0 || nodes.byIndex("claim", claim.name).length > 0) return;
  if (await host.get(MachineClaims, claim)) return;
  // Only the version that was checked: a node may be registering at this moment.
  for (const { metadata } of stale)
    await tenant.delete(NodeClaims, metadata, { resourceVersion: metadata.resourceVersion });
  karpenter.wake();
  log.info({ claim: claim.name }, "deleted a NodeClaim whose machine has gone");
}
