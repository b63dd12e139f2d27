// The nodes that a balancer sends traffic to.
import { isIPv4 } from "node:net";
import { isConditionTrue, isDeleting, type Node } from "@nodeyard/types";

export const EXCLUDE_LABEL = "node.kubernetes.io/exclude-from-external-load-balancers";

export function isDraining(node: Node): boolean {
  const isMarked = node.spec?.taints?.some(({ key }) => key === "ToBeDeletedByClusterAutoscaler") ?? false;
  return isMarked || isDeleting(node) || node.metadata.labels?.[EXCLUDE_LABEL] === "karpenter";
}

export function isExcluded({ metadata }: Node): boolean {
  return !/^(0|f|F|false|False|FALSE)$/.test(metadata.labels?.[EXCLUDE_LABEL] ?? "false");
}

/** Upstream's rule. Upstream leaves readiness to a cloud's health checks. There are none here, so nodes must also be Ready. */
export function filterEligibleNodes(nodes: Node[]): Node[] {
  const eligible = nodes.filter((node) => !isExcluded(node) && !isDraining(node));
  const ready = eligible.filter((node) => isConditionTrue(node, "Ready"));
  // When no node is Ready, the control plane has probably lost contact with them.
  return ready.length > 0 ? ready : eligible;
}

export function findNodeAddress({ status }: Node, ...types: string[]): string | undefined {
  const addresses = types.flatMap((wanted) => status?.addresses?.filter(({ type }) => type === wanted) ?? []);
  return addresses.find(({ address }) => isIPv4(address))?.address;
}
