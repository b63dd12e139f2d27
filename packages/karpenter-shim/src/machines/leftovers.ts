// Machines that Karpenter has forgotten, and what is left of machines that have gone.
import { clusterIdOf } from "@nodeyard/kube";
import { isDeleting, type MachineClaim, MachineClaims, NodeClaims, Nodes, type ObjectRef } from "@nodeyard/types";
import type { Context } from "../context.ts";
import { releaseBelongings } from "./belongings.ts";
import { annotationOf } from "./claim.ts";
import { verdictOn } from "./verdict.ts";

/** A cache may be behind, and a kubeconfig may point at the wrong cluster. Neither may cost a machine. */
export async function collectOrphan({ host, tenant, log }: Context, claim: MachineClaim): Promise<void> {
  const name = annotationOf(claim, "nodeClaim");
  if (!name || isDeleting(claim)) return;
  if (verdictOn(claim, await tenant.get(NodeClaims, { name })) !== "orphaned") return;
  if ((await clusterIdOf(tenant)) !== annotationOf(claim, "cluster")) {
    log.warn({ claim: claim.metadata.name }, "keeping a machine that was claimed for another cluster");
    return;
  }
  log.info({ claim: claim.metadata.name }, "deleting a machine that Karpenter has no claim for");
  await host.delete(MachineClaims, claim.metadata);
}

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
