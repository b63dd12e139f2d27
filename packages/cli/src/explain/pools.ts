// Which pool a pod waits for, and why it has no node from it yet.
import { findCondition, isDeleting, type NodeClaim, type Taint } from "@nodeyard/types";
import { type Diagnosis, type Explanation, prependSteps, type Step } from "./diagnosis.ts";
import { listNominatedNodeClaims } from "./node-claim.ts";
import { diagnoseUnknown, findKarpenterEvent, isRefusedByKarpenter } from "./pod.ts";
import { type Demand, findSuitableTypes, PoolCheck, type PoolCheckResult } from "./pool-check.ts";
import { describeFailure, explainLaunch } from "./pool-machines.ts";
import { listKnownValues, NEW_NODE_NAME, type PoolState } from "./pool-state.ts";
import { checkSupply, isOverdue } from "./pool-supply.ts";

/** The scheduler retries a pod within 10 s of a node's change. */
const BIND_WITHIN_MS = 20_000;

export function checkPool(demand: Demand, state: PoolState): PoolCheckResult {
  const suitable = findSuitableTypes(demand, state);
  return Array.isArray(suitable) ? checkSupply(demand, state, suitable) : suitable;
}

/** The user most likely meant the pool that passes the most checks, so that one gives the cause. */
export function explainPools(demand: Demand, pools: PoolState[]): { failed: number; explanation: Explanation } {
  const results = pools
    .map((state) => ({ state, name: state.nodePool.metadata.name, ...checkPool(demand, state) }))
    .sort((a, b) => a.failed - b.failed || (a.closeness ?? 0) - (b.closeness ?? 0));
  const best = results.pop();
  // Karpenter ignores the node that a local volume is on, and claims machines that the pod can never use.
  const nominated = best?.failed === PoolCheck.volumes ? undefined : findNominated(demand, pools);
  if (nominated)
    return {
      failed: PoolCheck.starting,
      explanation: explainLaunch(nominated.nodeClaim, nominated.state),
    };

  const steps: Step[] = results.map(({ name, failed, diagnosis }) => {
    const detail = failed > PoolCheck.labels ? `. ${diagnosis?.cause}` : "";
    return { kind: "pool", name, finding: diagnosis ? `is ruled out: ${diagnosis.reason}${detail}` : "could take it" };
  });
  if (best) {
    const { name, failed, diagnosis, state } = best;
    const last = diagnosis ? undefined : state.report?.lastFailure;
    const finding = failed >= PoolCheck.readiness ? "matches it" : "is the closest match";
    // They may be why a zone or a type that is available is of no use.
    const limits = failed > PoolCheck.spread ? demand.constraints : [];
    steps.push(
      ...limits.map(({ reason, rule }) => ({ kind: "constraint", name: reason, finding: `applies. ${rule}` })),
    );
    steps.push({ kind: "pool", name, finding: last ? `${finding}. ${describeFailure(last)}` : finding });
  }
  return {
    failed: best?.failed ?? PoolCheck.none,
    explanation: prependSteps(steps, best?.diagnosis ?? diagnoseUnclaimed(demand)),
  };
}

/** The event stays for an hour. A node that has long been ready and has not got the pod is no longer the answer. */
function findNominated(
  { events, nowMs }: Demand,
  pools: PoolState[],
): { nodeClaim: NodeClaim; state: PoolState } | undefined {
  const all = pools.flatMap((state) => state.nodeClaims.map((nodeClaim) => ({ nodeClaim, state })));
  return listNominatedNodeClaims(events)
    .flatMap((name) => all.filter(({ nodeClaim }) => nodeClaim.metadata.name === name && !isDeleting(nodeClaim)))
    .find(({ nodeClaim }) => {
      const { status, lastTransitionTime = "" } = findCondition(nodeClaim, "Initialized") ?? {};
      if (status !== "True") return true;
      return !isRefusedByKarpenter(events) && nowMs - Date.parse(lastTransitionTime) < BIND_WITHIN_MS;
    });
}

function diagnoseUnclaimed(demand: Demand): Diagnosis {
  if (findKarpenterEvent(demand.events) || isOverdue(demand)) return diagnoseUnknown(demand.pod, demand.events);
  return {
    reason: "NotYetClaimed",
    cause: "Karpenter has not claimed a machine yet.",
    fix: "It looks every 10 s. If this lasts, see karpenter-shim's log.",
  };
}

/** Karpenter counts every domain that a dynamic pool offers, even a pool that the pod does not select. */
export function listPoolDomains(pools: PoolState[], key: string): { value: string; taints?: Taint[] }[] {
  return pools
    .filter((state) => state.nodePool.spec.replicas === undefined && state.class?.status?.phase === "Available")
    .flatMap((state) =>
      listKnownValues(key, state).flatMap((value) =>
        value === undefined || value === NEW_NODE_NAME
          ? []
          : { value, taints: state.nodePool.spec.template.spec.taints },
      ),
    );
}
