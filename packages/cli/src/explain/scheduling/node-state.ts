// Whether a node is out of service for now, as opposed to unsuitable for a pod.
import {
  DISRUPTED_TAINT,
  findCondition,
  findUntoleratedTaint,
  isConditionTrue,
  isDeleting,
  type Node,
  type Pod,
  quoteShell,
  type Taint,
  UNREGISTERED_TAINT,
} from "@nodeyard/types";
import type { Diagnosis } from "../diagnosis.ts";
import { toSentence } from "../events.ts";

const CORDON_TAINT: Taint = { key: "node.kubernetes.io/unschedulable", effect: "NoSchedule" };

/** A taint that Kubernetes or Karpenter sets and removes with the node's state. */
export function isStateTaint({ key }: Taint): boolean {
  const isOwn = key.startsWith("node.kubernetes.io/") || key.startsWith("node.cloudprovider.kubernetes.io/");
  return isOwn || key === DISRUPTED_TAINT.key || key === UNREGISTERED_TAINT.key;
}

/** An evicted pod stays on a dead node for good. What it takes there is an effect, and the node is the cause. */
export function isLost(pod: Pod, node: Node): boolean {
  return isDeleting(pod) && !isConditionTrue(node, "Ready");
}

/** The scheduler goes by taints alone, so a pod that tolerates them is not held up. */
export function findOutOfService({ spec }: Pod, node: Node): Diagnosis | undefined {
  const { name } = node.metadata;
  const taints = [
    ...(node.spec?.taints ?? []).filter(isStateTaint),
    ...(node.spec?.unschedulable ? [CORDON_TAINT] : []),
  ];
  const findTaint = (isWanted: (taint: Taint) => boolean): Taint | undefined =>
    findUntoleratedTaint(taints.filter(isWanted), spec?.tolerations);
  const unwell = findTaint(({ key }) => key !== CORDON_TAINT.key && key !== DISRUPTED_TAINT.key);
  if (unwell) {
    const message = isConditionTrue(node, "Ready") ? undefined : findCondition(node, "Ready")?.message;
    return {
      reason: "NodeNotReady",
      cause: `The node ${name} could take it, but is not ready: it has the taint ${unwell.key}.${message ? ` ${toSentence(message)}` : ""}`,
      fix: `Fix that node. See \`kubectl describe node ${quoteShell(name)}\`.`,
    };
  }
  if (findTaint(({ key }) => key === DISRUPTED_TAINT.key))
    return {
      reason: "NodeCordoned",
      cause: `The node ${name} could take it, but Karpenter is removing that node.`,
      fix: `\`nodeyard explain ${quoteShell(`node/${name}`)}\` says why, and what holds that up.`,
    };
  if (!findTaint(() => true)) return undefined;
  return {
    reason: "NodeCordoned",
    cause: `The node ${name} could take it, but is cordoned.`,
    fix: `When the work on it is done, run \`kubectl uncordon ${quoteShell(name)}\`.`,
  };
}
