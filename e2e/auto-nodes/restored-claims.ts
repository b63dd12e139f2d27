import { type AutoNodesStage, until } from "@nodeyard/lab";
import { isTrue, NodeClaims, Nodes } from "@nodeyard/types";
import { nodeClaimsOf } from "../support/auto-nodes.ts";

/** As a restore of an older snapshot does, with no finalizer run. */
export async function loseNodeClaim(
  stage: AutoNodesStage,
  pool: string,
  node: string,
  { withNode }: { withNode: boolean },
) {
  await until("an initialised node", async () => isTrue((await nodeClaimsOf(stage, pool))[0]!, "Initialized"));
  const [nodeClaim] = await nodeClaimsOf(stage, pool);
  await stage.tenant.client.patch(Nodes, { name: node }, { metadata: { finalizers: null, ownerReferences: null } });
  if (withNode) await stage.tenant.client.delete(Nodes, { name: node });
  await stage.tenant.client.delete(NodeClaims, nodeClaim!.metadata);
  await stage.tenant.client.patch(NodeClaims, nodeClaim!.metadata, { metadata: { finalizers: null } });
}

/** As when a restore has taken the NodeClaim back to before its node joined. Karpenter then skips the drain. */
export async function deleteAsUnregistered(stage: AutoNodesStage, pool: string) {
  const { metadata, status } = (await nodeClaimsOf(stage, pool))[0]!;
  const conditions = status!.conditions!.filter(({ type }) => type === "Launched");
  await stage.tenant.client.patch(NodeClaims, metadata, { status: { conditions } }, { subresource: "status" });
  await stage.tenant.client.delete(NodeClaims, metadata);
}
