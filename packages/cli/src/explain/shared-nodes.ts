// Why a pod that runs on the host's own nodes has none.
import type { Node, Pod } from "@nodeyard/types";
import { canMatch, describeSelectors, describeUntoleratedTaint } from "./constraints.ts";
import type { Diagnosis, Explanation } from "./diagnosis.ts";
import { diagnoseUnschedulable } from "./pod.ts";

/** The host has bound its copy of the pod to a node, and the tenant's pod is still unbound. */
export function diagnoseBoundHostPod({ metadata, spec }: Pod, tenantNode: Node | undefined): Diagnosis {
  if (tenantNode)
    return {
      reason: "NotReportedBack",
      cause: "vCluster has not yet synced that to the tenant.",
      fix: "Wait a moment, and then see vCluster's log.",
    };
  return {
    reason: "NodeNotSynced",
    cause: `The tenant has no Node ${spec?.nodeName}, so vCluster does not bind the pod.`,
    fix: `Check that node-syncer runs in ${metadata.namespace}, and that its mode and nodeSelector show that node.`,
  };
}

/** For a pod of the host that `policies` confine, and that only the existing nodes can take. */
export function explainPolicy(pod: Pod, policies: string, nodes: Node[]): Explanation {
  const spec = pod.spec ?? { containers: [] };
  const selector = describeSelectors(spec);
  const pool = nodes.filter(({ metadata }) => canMatch(spec, (key) => [metadata.labels?.[key]]));
  const finding = `confines it. With that, it needs ${selector}, which ${pool.length} of the host's nodes have`;
  const steps = [{ kind: "policy", name: policies, finding }];
  if (pool.length === 0)
    return {
      steps,
      reason: "EmptyPool",
      cause: `No node of the host has ${selector}.`,
      fix: "Give a node those labels, or change the policy or the pod's own selector.",
    };
  const taints = pool.map((node) => describeUntoleratedTaint(spec, node.spec?.taints));
  if (taints.every(Boolean))
    return {
      steps,
      reason: "PoolTainted",
      cause: `Every node of the pool has a taint that the pod does not tolerate, such as ${taints[0]}.`,
      fix: "Add a toleration to the policy, or remove the taint.",
    };
  return { steps, ...diagnoseUnschedulable(pod, "Add a node to the pool, or lower the pod's requests.") };
}
