import { type AutoNodesEnvironment, until } from "@nodeyard/lab";
import { isConditionTrue, NodeClaims, Nodes } from "@nodeyard/types";
import { listNodeClaims } from "../support/auto-nodes.ts";

/** As a restore of an older snapshot does, with no finalizer run. */
export async function loseNodeClaim(
  env: AutoNodesEnvironment,
  pool: string,
  node: string,
  { withNode }: { withNode: boolean },
) {
  await until("an initialized node", async () => isConditionTrue((await listNodeClaims(env, pool))[0]!, "Initialized"));
  const [nodeClaim] = await listNodeClaims(env, pool);
  await env.tenant.client.patch(Nodes, { name: node }, { metadata: { finalizers: null, ownerReferences: null } });
  if (withNode) await env.tenant.client.delete(Nodes, { name: node });
  await env.tenant.client.delete(NodeClaims, nodeClaim!.metadata);
  await env.tenant.client.patch(NodeClaims, nodeClaim!.metadata, { metadata: { finalizers: null } });
}

/** As when a restore has taken the NodeClaim back to before its node joined. Karpenter then skips the drain. */
export async function deleteAsUnregistered(env: AutoNodesEnvironment, pool: string) {
  const { metadata, status } = (await listNodeClaims(env, pool))[0]!;
  const conditions = status!.conditions!.filter(({ type }) => type === "Launched");
  await env.tenant.client.patch(NodeClaims, metadata, { status: { conditions } }, { subresource: "status" });
  await env.tenant.client.delete(NodeClaims, metadata);
}
