// Why Karpenter has claimed no machine for a pod.
import type { Event, MachineClass, NodePool, NodeProvider, PodSpec, PoolReport } from "@nodeyard/types";
import { type Diagnosis, type Explanation, prependSteps } from "./diagnosis.ts";
import { checkPool, PoolCheck, type PoolState } from "./pool-check.ts";

export interface PoolObjects {
  nodePools: NodePool[];
  machineClasses: MachineClass[];
  /** The UID of the tenant's kube-system namespace. */
  clusterId?: string;
  /** Of all the host's tenants. */
  reports: PoolReport[];
  providers: NodeProvider[];
}

export function buildPoolStates({
  nodePools,
  machineClasses,
  clusterId,
  reports,
  providers,
}: PoolObjects): PoolState[] {
  return nodePools.map((nodePool) => {
    const className = nodePool.spec.template.spec.nodeClassRef.name;
    const machineClass = machineClasses.find(({ metadata }) => metadata.name === className);
    const report = reports.find(({ cluster, name }) => cluster === clusterId && name === className);
    const providerName = report?.provider ?? machineClass?.spec.providerRef;
    const provider = providers.find(({ metadata }) => metadata.name === providerName);
    return { nodePool, machineClass, report, provider };
  });
}

/** The user most likely meant the pool that passes the most checks, so that one gives the cause. */
export function explainPools(spec: PodSpec, pools: PoolState[], podEvents: Event[]): Explanation {
  const results = pools
    .map((pool) => ({ name: pool.nodePool.metadata.name, ...checkPool(spec, pool) }))
    .sort((a, b) => a.failed - b.failed);
  const best = results.pop();
  const steps = results.map(({ name, diagnosis }) => ({
    kind: "pool",
    name,
    finding: diagnosis ? `is ruled out: ${diagnosis.reason}` : "could take it",
  }));
  if (best) {
    const finding = best.failed >= PoolCheck.readiness ? "matches it" : "is the closest match";
    steps.push({ kind: "pool", name: best.name, finding });
  }
  return prependSteps(steps, best?.diagnosis ?? diagnoseFromKarpenter(podEvents));
}

/** Karpenter checks more than `checkPool` does: topology spread, volumes and DaemonSets. */
function diagnoseFromKarpenter(podEvents: Event[]): Diagnosis {
  const event = podEvents.find(
    ({ reason, source }) => reason === "FailedScheduling" && source?.component === "karpenter",
  );
  return event
    ? {
        reason: "KarpenterRefuses",
        cause: `Karpenter says: ${event.message}`,
        fix: "Relax that constraint of the pod. DaemonSets also use capacity on each node.",
      }
    : {
        reason: "NotYetClaimed",
        cause: "Karpenter has not claimed a machine yet.",
        fix: "It looks every 10 s. If this lasts, see karpenter-shim's log.",
      };
}
