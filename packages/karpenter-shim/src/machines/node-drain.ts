// The tenant's side of a drain. Everything here is read live, because a machine is destroyed on its word.
import {
  DISRUPTED_TAINT,
  formatProviderId,
  GROUP,
  isDeleting,
  isFinished,
  type MachineClaim,
  MachineClasses,
  type Node,
  Nodes,
  type Pod,
  Pods,
  TERMINATION_FINALIZER,
  tolerates,
} from "@nodeyard/types";
import type { Context } from "../informers.ts";
import { getAnnotation } from "./claim.ts";
import { deleteDrained } from "./drain.ts";

/** Karpenter drains a deleted Node that has this label and its finalizer, also one without a NodeClaim. */
const CLASS_LABEL = `${GROUP}/${MachineClasses.kind.toLowerCase()}`;
/** Karpenter stops waiting for a pod this long after its grace period. */
const STUCK_TERMINATING_MS = 60_000;

/** Karpenter's `IsWaitingEviction`. To wait for any other pod would be to wait for ever. */
export function isWaitingEviction(pod: Pod, now: number): boolean {
  const { metadata, spec } = pod;
  const isStuck = now - Date.parse(metadata.deletionTimestamp ?? "") > STUCK_TERMINATING_MS;
  const isStatic = metadata.ownerReferences?.some(({ apiVersion, kind }) => apiVersion === "v1" && kind === "Node");
  const isTolerant = spec?.tolerations?.some((toleration) => tolerates(toleration, DISRUPTED_TAINT));
  return !isFinished(pod) && !isStuck && !isStatic && !isTolerant;
}

export async function findNodes(
  { tenant, nodes }: Pick<Context, "tenant" | "nodes">,
  claim: MachineClaim,
): Promise<Node[]> {
  const cached = nodes.byIndex("claim", claim.metadata.name);
  const names = new Set([claim, ...cached].map(({ metadata }) => metadata.name));
  const live = await Promise.all([...names].map((name) => tenant.get(Nodes, { name })));
  return live.flatMap((node) => (node?.spec?.providerID === formatProviderId(claim.metadata) ? node : []));
}

export async function startDrain({ tenant }: Pick<Context, "tenant">, node: Node, claim: MachineClaim): Promise<void> {
  if (isDeleting(node)) return;
  const { resourceVersion, finalizers = [] } = node.metadata;
  const metadata = {
    resourceVersion,
    labels: { [CLASS_LABEL]: claim.spec.pool },
    finalizers: [...new Set([...finalizers, TERMINATION_FINALIZER])],
  };
  await tenant.patch(Nodes, node.metadata, { metadata });
  await tenant.delete(Nodes, node.metadata);
}

/**
 * Karpenter drains by its cache of pods, and not at all if the NodeClaim is not marked Registered, as after a restore.
 * It asks again every five seconds, until the machine has gone.
 */
export async function deleteOnceDrained(
  context: Pick<Context, "host" | "tenant" | "nodes" | "log">,
  claim: MachineClaim,
): Promise<void> {
  const isDecided = getAnnotation(claim, "skipDrain") === "true";
  for (const node of isDecided ? [] : await findNodes(context, claim)) {
    const pods = await context.tenant.list(Pods, { fieldSelector: `spec.nodeName=${node.metadata.name}` });
    const waiting = pods.filter((pod) => isWaitingEviction(pod, Date.now())).length;
    if (waiting === 0) continue;
    context.log.info({ claim: claim.metadata.name, pods: waiting }, "keeping a machine until its node is drained");
    return startDrain(context, node, claim);
  }
  return deleteDrained(context, claim);
}
