import { findCondition, type Labels, type NodeStatus, type Taint, tolerates, type Toleration } from "@nodeyard/types";

/** How a node should look to the tenant, before whatever the tenant adds. */
export interface DesiredNode {
  labels: Labels;
  annotations: Labels;
  taints: Taint[];
  isCordoned: boolean;
  status: NodeStatus;
  /** Whether the host is known to have had such a node. */
  wasOnHost: boolean;
  /** The tenant that it is synced for, as namespace/name. */
  tenant?: string;
}

const NOT_READY = "node.kubernetes.io/not-ready";
export const UNREACHABLE = "node.kubernetes.io/unreachable";

/** A node controller keeps these in sync with the Ready condition. */
export function isReadinessTaint({ key }: Taint): boolean {
  return key === NOT_READY || key === UNREACHABLE;
}

export function findReadinessTaint(desired: DesiredNode): Taint | undefined {
  const ready = findCondition(desired, "Ready")?.status;
  return ready === "True" ? undefined : { key: ready === "Unknown" ? UNREACHABLE : NOT_READY, effect: "NoSchedule" };
}

/** vCluster runs no node controller by default. When to evict stays the host's decision, so this only keeps new pods off. */
export function withReadinessTaint(desired: DesiredNode, tolerations: Toleration[]): DesiredNode {
  const taint = findReadinessTaint(desired);
  if (!taint || tolerations.some((toleration) => tolerates(toleration, taint))) return desired;
  const isPresent = desired.taints.some(({ key, effect }) => key === taint.key && effect === taint.effect);
  return isPresent ? desired : { ...desired, taints: [...desired.taints, taint] };
}

export interface KubeletEndpoint {
  hostname: string;
  ip?: string;
  port: number;
}

/** Publishes the proxy as the node's kubelet. External addresses stay. */
export function withEndpoint(status: NodeStatus, { hostname, ip, port }: KubeletEndpoint): NodeStatus {
  const addresses = [
    ...(ip ? [{ type: "InternalIP", address: ip }] : []),
    { type: "Hostname", address: hostname },
    ...(status.addresses?.filter(({ type }) => type.startsWith("External")) ?? []),
  ];
  return { ...status, addresses, daemonEndpoints: { kubeletEndpoint: { Port: port } } };
}
