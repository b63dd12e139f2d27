// Why a pod that runs on the host's own nodes has none.
import { findCondition, getNodeSelectors, type Node, type Pod, VClusterLabel } from "@nodeyard/types";
import { describeSelectors, matchesNode } from "./constraints.ts";
import { type Diagnosis, type Explanation, prependSteps } from "./diagnosis.ts";
import { getSpec, quoteScheduler } from "./pod.ts";

/** The host has bound its copy of the pod to a node, and the tenant's pod does not show it. */
export function diagnoseBoundHostPod({ metadata, spec }: Pod, hasTenantNode: boolean): Diagnosis {
  if (hasTenantNode)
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

/** A vCluster's Nodes are copies. They show neither all of the host's nodes, nor the other tenants' pods. */
export function diagnoseWithoutHost(pod: Pod, nodes: Node[]): Diagnosis | undefined {
  const marks = [VClusterLabel.fakeNode, VClusterLabel.controlledBy];
  const isCopy = ({ metadata: { labels = {} } }: Node): boolean => marks.some((key) => key in labels);
  // It may have no copy yet of the nodes that its host's scheduler has counted.
  const hasCountedNodes = /^0\/[1-9]/.test(findCondition(pod, "PodScheduled")?.message ?? "");
  if (nodes.length === 0 ? !hasCountedNodes : !nodes.every(isCopy)) return undefined;
  return {
    reason: "Unschedulable",
    cause: `nodeyard has not seen the nodes that the scheduler has tried, which for a vCluster are its host's. ${quoteScheduler(pod)}`,
    fix: "For a vCluster, ask with a --kubeconfig that may read the host's pods and nodes, and name this cluster with --tenant-kubeconfig.",
  };
}

/** Says what the existing nodes have shown in the terms of the `policies` that confine the pod. */
export function explainPolicy(pod: Pod, policies: string, nodes: Node[], result: Explanation): Explanation {
  const selectors = getNodeSelectors(getSpec(pod));
  const text = describeSelectors(selectors);
  const count = nodes.filter((node) => matchesNode(selectors, node)).length;
  const needs =
    selectors.flat().length > 0 ? `. With that, it needs ${text}, which ${count} of the host's nodes have` : "";
  const steps = [{ kind: "policy", name: policies, finding: `confines it${needs}` }];
  if (count === 0)
    return {
      steps,
      reason: "EmptyPool",
      cause: `No node of the host has ${text}.`,
      fix: "Give a node those labels, or change the policy or the pod's own selector.",
    };
  if (result.reason !== "NotTolerated") return prependSteps(steps, result);
  const fix = "Add a toleration to the policy, or remove the taint.";
  return prependSteps(steps, { ...result, reason: "PoolTainted", fix });
}
