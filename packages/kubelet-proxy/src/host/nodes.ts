import type { SharedNodesSettings } from "@nodeyard/config/shared-nodes";
import { isVisible, isVisibleAsReal, pickSelectedLabels } from "@nodeyard/shared-nodes";
import { isConditionTrue, type KubeObject, matchesSelector, type Node } from "@nodeyard/types";

export interface HostNode extends KubeObject {
  /** The address and port of the node's kubelet. */
  address?: string;
  port?: number;
  isReady?: boolean;
}

type PoolSettings = Pick<SharedNodesSettings, "mode" | "nodeSelector">;

const PREFERRED_ADDRESS_TYPES = ["InternalIP", "ExternalIP", "Hostname"];
const DEFAULT_KUBELET_PORT = 10_250;

export function trimHostNode(node: Node, { nodeSelector }: PoolSettings): HostNode {
  const { name, uid, resourceVersion, labels } = node.metadata;
  const { addresses = [], daemonEndpoints } = node.status ?? {};
  const [preferred] = PREFERRED_ADDRESS_TYPES.flatMap((wanted) => addresses.filter(({ type }) => type === wanted));
  return {
    metadata: { name, uid, resourceVersion, labels: pickSelectedLabels(nodeSelector, labels) },
    address: preferred?.address,
    port: daemonEndpoints?.kubeletEndpoint?.Port || DEFAULT_KUBELET_PORT,
    isReady: isConditionTrue(node, "Ready"),
  };
}

/** Any pod of the tenant is enough, in every mode: it has metrics even outside the pool, or as a DaemonSet's. */
export function canReachKubelet(
  { metadata }: HostNode,
  hasPods: boolean,
  { mode, nodeSelector }: PoolSettings,
): boolean {
  return hasPods || isVisible(mode, { isUsed: false, matchesSelector: matchesSelector(nodeSelector, metadata.labels) });
}

/** For a node whose kubelet the tenant can reach. A fake Node's real size stays hidden. */
export function canSeeMachineSize({ metadata }: HostNode, { mode, nodeSelector }: PoolSettings): boolean {
  return isVisibleAsReal(mode, { isUsed: true, matchesSelector: matchesSelector(nodeSelector, metadata.labels) });
}
