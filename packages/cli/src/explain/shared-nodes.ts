import {
  findCondition,
  Nodes,
  type Pod,
  Pods,
  POLICY_ANNOTATION,
  toKey,
  VClusterAnnotation,
  VClusterLabel,
} from "@nodeyard/types";
import { canMatch, describeSelectors, findUntoleratedTaint } from "./constraints.ts";
import { diagnoseStatus, type Diagnosis, type Trace } from "./trace.ts";

/** The pod that vCluster has written to the host for this one. */
export async function findHostPod({ host, tenant }: Trace, pod: Pod): Promise<Pod | undefined> {
  if (host === tenant) return undefined;
  for await (const { items } of host.listPages(Pods, { labelSelector: VClusterLabel.managedBy })) {
    const copy = items.find(
      ({ metadata }) => metadata.annotations?.[VClusterAnnotation.objectUid] === pod.metadata.uid,
    );
    if (copy) return copy;
  }
  return undefined;
}

export async function diagnoseHostPod(trace: Trace, copy: Pod): Promise<Diagnosis | undefined> {
  const nodeName = copy.spec?.nodeName;
  trace.addStep("host pod", toKey(copy.metadata), nodeName ? `is on the node ${nodeName}` : "has no node either");
  if (!nodeName) return undefined;
  if (await trace.tenant.get(Nodes, { name: nodeName })) {
    return {
      reason: "NotReportedBack",
      cause: "vCluster has not yet told the tenant of that.",
      mend: "Wait a moment, and then see vCluster's log.",
    };
  }
  const mend = `Check that node-syncer runs in ${copy.metadata.namespace}, and that its mode and nodeSelector show that node.`;
  return {
    reason: "NodeNotSynced",
    cause: `The tenant has no Node ${nodeName}, so vCluster does not bind the pod.`,
    mend,
  };
}

/** The host refused vCluster's copy, or a controller's pod. */
export function diagnoseDenial(message = ""): Diagnosis {
  const verdict = diagnoseStatus(
    { reason: "Denied", message: message.replace(/^.*denied the request: /s, "") },
    "Change the pod so that the host admits it.",
  );
  return { ...verdict, cause: `The pod was refused: ${verdict.cause}` };
}

export function getPolicyNames({ metadata }: Pod): string | undefined {
  return metadata.annotations?.[POLICY_ANNOTATION];
}

/** For a pod of the host that only the existing nodes can take. */
export async function diagnosePolicy(trace: Trace, pod: Pod, policies: string): Promise<Diagnosis> {
  const spec = pod.spec ?? { containers: [] };
  const wanted = describeSelectors(spec);
  const pool = (await trace.host.list(Nodes)).filter(({ metadata }) =>
    canMatch(spec, (key) => [metadata.labels?.[key]]),
  );
  trace.addStep(
    "policy",
    policies,
    `confines it. With that, it needs ${wanted}, which ${pool.length} of the host's nodes have`,
  );
  if (pool.length === 0) {
    return {
      reason: "EmptyPool",
      cause: `No node of the host has ${wanted}.`,
      mend: "Label a node so, or change the policy or the pod's own selector.",
    };
  }
  const taints = pool.map((node) => findUntoleratedTaint(spec, node.spec?.taints));
  if (taints.every(Boolean)) {
    const mend = "Add a toleration to the policy, or remove the taint.";
    return {
      reason: "PoolTainted",
      cause: `Every node of the pool has a taint that the pod does not tolerate, such as ${taints[0]}.`,
      mend,
    };
  }
  return diagnoseUnschedulable(pod, "Add a node to the pool, or ask for less.");
}

export function diagnoseUnschedulable(pod: Pod, mend: string): Diagnosis {
  const message = findCondition(pod, "PodScheduled")?.message;
  if (message)
    return {
      reason: "Unschedulable",
      cause: `The scheduler says: ${message.replace(/ (no new claims|preemption:).*/s, "")}`,
      mend,
    };
  return {
    reason: "NotSeen",
    cause: `Neither ${pod.spec?.schedulerName} nor vCluster has answered for it.`,
    mend: "Check that it runs.",
  };
}
