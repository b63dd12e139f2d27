// The tenant's side of a drain. Everything here is read live, because a machine is destroyed on the result.
import { getAnnotation } from "@nodeyard/auto-nodes/pools";
import type { Client, Log } from "@nodeyard/kube";
import {
  formatProviderId,
  getNativeClaimName,
  getNativeId,
  getNodeyardId,
  isWaitingEviction,
  listNodeNames,
  type MachineClaim,
  type Node,
  Nodes,
  Pods,
} from "@nodeyard/types";
import type { NodeLister } from "../informers.ts";
import { startDrain } from "../workarounds/drain-without-nodeclaim.ts";
import { deleteDrained } from "./claim-deletion.ts";
import { isAwaitingKubelet } from "./early-node.ts";

export async function fetchNodes(tenant: Client, nodes: NodeLister, claim: MachineClaim): Promise<Node[]> {
  const cached = nodes.byIndex("claim", claim.metadata.name);
  const names = new Set([...listNodeNames(claim), ...cached.map(({ metadata }) => metadata.name)]);
  const live = await Promise.all([...names].map((name) => tenant.get(Nodes, { name })));
  return live.flatMap((node) => (node && isNodeOf(claim, node) ? node : []));
}

/** Not a Node with another ID than the reported one: draining it would have Karpenter delete the NodeClaim of that ID. */
function isNodeOf(claim: MachineClaim, node: Node): boolean {
  if (getNodeyardId(node) === formatProviderId(claim.metadata)) return true;
  if (!claim.spec.nativeProviderID || getNativeClaimName(node) !== claim.metadata.name || isAwaitingKubelet(node))
    return false;
  const [actual, reported] = [node.spec?.providerID, getNativeId(claim)];
  return !actual || !reported || actual === reported;
}

/**
 * Karpenter drains by its cache of pods, and not at all if the NodeClaim is not marked Registered, as after a restore.
 * It calls Delete again every five seconds, until the machine has gone.
 */
export async function deleteOnceDrained(
  { host, tenant, nodes, log }: { host: Client; tenant: Client; nodes: NodeLister; log: Log },
  claim: MachineClaim,
): Promise<void> {
  const isDrainSkipped = getAnnotation(claim, "skipDrain") === "true";
  for (const node of isDrainSkipped ? [] : await fetchNodes(tenant, nodes, claim)) {
    const pods = await tenant.list(Pods, { fieldSelector: `spec.nodeName=${node.metadata.name}` });
    const waiting = pods.filter((pod) => isWaitingEviction(pod, Date.now())).length;
    if (waiting === 0) continue;
    log.info({ claim: claim.metadata.name, pods: waiting }, "keeping a machine until its node is drained");
    return startDrain(tenant, node, claim.spec.pool);
  }
  return deleteDrained(host, claim);
}
