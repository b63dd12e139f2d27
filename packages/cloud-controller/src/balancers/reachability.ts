// Whether traffic to a Service's address gets to a node that can answer it.
import type { EventDetails } from "@nodeyard/kube";
import { type EndpointSlice, isConditionTrue, type Node } from "@nodeyard/types";
import { buildWarning, type LoadBalancerStatus } from "./load-balancer.ts";
import { isServing } from "./local-targets.ts";
import { EXCLUDE_LABEL, filterEligibleNodes, isDraining, isExcluded } from "./targets.ts";

export interface Route {
  /** The addresses that the back end sends the Service's traffic to. */
  targets: string[];
  nodes: Node[];
  /** Whether the back end can send traffic to a node at all. */
  hasAddress: (node: Node) => boolean;
  /** Only under externalTrafficPolicy Local. */
  slices?: EndpointSlice[];
}

/**
 * Withdraws the address of a Service that has nowhere to send traffic, and says why. One that only waits for its pods keeps it,
 * because some operators start them only once they know the address.
 */
export function requireTargets(status: LoadBalancerStatus, route: Route): LoadBalancerStatus {
  if (route.targets.length > 0) return status;
  const warn = (event: EventDetails): LoadBalancerStatus => ({ ...status, warnings: [...status.warnings, event] });
  const cause = findClusterCause(route) ?? findLocalCause(route);
  if (cause) return { ...warn(buildWarning("UnAvailableLoadBalancer", cause)), ingress: [], isWaiting: false };
  return warn(
    buildWarning("NoReadyPod", "Its externalTrafficPolicy is Local and it has no ready pod, so nothing answers yet."),
  );
}

function findClusterCause({ nodes, hasAddress }: Route): string | undefined {
  const eligible = filterEligibleNodes(nodes);
  if (eligible.some(hasAddress)) return undefined;
  if (nodes.length === 0) return "There is no node to send traffic to.";
  return eligible.length > 0
    ? "There is no node to send traffic to, because none has a usable IPv4 address."
    : `There is no node to send traffic to, because each is being removed or has the label ${EXCLUDE_LABEL}. Take it off one, or add a node.`;
}

function findLocalCause({ nodes, hasAddress, slices = [] }: Route): string | undefined {
  const endpoints = slices.flatMap((slice) => slice.endpoints ?? []);
  const serving = endpoints.filter(isServing);
  const names = new Set((serving.length > 0 ? serving : endpoints).map(({ nodeName }) => nodeName));
  const usable = [...filterEligibleNodes(nodes), ...nodes.filter(isDraining)].filter(hasAddress);
  if (names.size === 0 || (serving.length === 0 && usable.some(({ metadata }) => names.has(metadata.name))))
    return undefined;
  const node = nodes.find(({ metadata }) => names.has(metadata.name));
  const example = node ? `${node.metadata.name} ${describeProblem(node)}` : "their endpoints name no known node";
  return `Its externalTrafficPolicy is Local, and none of its pods is on a node that takes traffic: ${example}. Fix that, move a pod, or set the policy to Cluster.`;
}

function describeProblem(node: Node): string {
  if (isExcluded(node) && !isDraining(node)) return `has the label ${EXCLUDE_LABEL}`;
  return isConditionTrue(node, "Ready") ? "has no usable IPv4 address" : "is not Ready";
}
