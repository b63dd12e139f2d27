// The tenant's side of a drain. Everything here is read live, because a machine is destroyed on the result.
import type { Client, Log } from "@nodeyard/kube";
import {
  DISRUPTED_TAINT,
  formatProviderId,
  isFinished,
  type MachineClaim,
  type Node,
  Nodes,
  type Pod,
  Pods,
  tolerates,
} from "@nodeyard/types";
import type { NodeLister } from "../informers.ts";
import { startDrain } from "../workarounds/drain-without-nodeclaim.ts";
import { deleteDrained } from "./claim-deletion.ts";
import { getAnnotation } from "./claim.ts";

/** Karpenter stops waiting for a pod this long after its grace period. */
const STUCK_TERMINATING_MS = 60_000;

/** Karpenter's `IsWaitingEviction`. It evicts no other pod, so a wait for one would never end. */
export function isWaitingEviction(pod: Pod, now: number): boolean {
  const { metadata, spec } = pod;
  const isStuck = now - Date.parse(metadata.deletionTimestamp ?? "") > STUCK_TERMINATING_MS;
  const isStatic = metadata.ownerReferences?.some(({ apiVersion, kind }) => apiVersion === "v1" && kind === "Node");
  const isTolerant = spec?.tolerations?.some((toleration) => tolerates(toleration, DISRUPTED_TAINT));
  return !isFinished(pod) && !isStuck && !isStatic && !isTolerant;
}

export async function fetchNodes(tenant: Client, nodes: NodeLister, claim: MachineClaim): Promise<Node[]> {
  const cached = nodes.byIndex("claim", claim.metadata.name);
  const names = new Set([claim, ...cached].map(({ metadata }) => metadata.name));
  const live = await Promise.all([...names].map((name) => tenant.get(Nodes, { name })));
  return live.flatMap((node) => (node?.spec?.providerID === formatProviderId(claim.metadata) ? node : []));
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
