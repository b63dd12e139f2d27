// Static pods, and the pods that an operator such as Longhorn puts on each node without a DaemonSet. Unless a whole
// node's placeholder leaves capacity for them, it fits no node, and Karpenter would launch one machine after another.
import { getNodeSelectors, isMap, isStaticPod, NodeLabel, type Pod } from "@nodeyard/types";

/** How many of a pool's newest nodes are looked at. */
export const SAMPLED_NODES = 3;
const MAX_NAMESPACES = 20;

/** Whether it was made for its node, and not put there by the scheduler's choice. */
export function isTiedToNode(pod: Pod): boolean {
  const { metadata, spec = { containers: [] } } = pod;
  // A binding by the scheduler leaves no such entry.
  const wasCreatedBound = metadata.managedFields?.some(
    ({ fieldsV1 }) => isMap(fieldsV1) && isMap(fieldsV1["f:spec"]) && "f:nodeName" in fieldsV1["f:spec"],
  );
  const selectsNode = getNodeSelectors(spec).some((selector) =>
    selector.some(({ key, operator }) => operator === "In" && [NodeLabel.hostname, "metadata.name"].includes(key)),
  );
  return isStaticPod(pod) || !!wasCreatedBound || selectsNode;
}

/**
 * The namespaces whose tied pods every node has. `byNode` has those with a tied pod, for each sampled node.
 * One pinned pod among several nodes is a workload. A known namespace stays while a new node still waits for its pod.
 */
export function selectAgentNamespaces(known: string[], byNode: Pick<Set<string>, "has" | "keys">[]): string[] {
  if (byNode.length === 0) return known;
  const isAgent = (namespace: string): boolean =>
    byNode.filter((each) => each.has(namespace)).length >= (known.includes(namespace) ? 1 : Math.min(2, byNode.length));
  return [...new Set(byNode.flatMap((each) => [...each.keys()]))].filter(isAgent).sort().slice(0, MAX_NAMESPACES);
}
