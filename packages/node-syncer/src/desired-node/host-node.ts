// What is cached of the host's Nodes. Every tenant's syncer holds all of them, and most are outside its pool.
import type { SharedNodesSettings } from "@nodeyard/config/shared-nodes";
import { isVisibleAsReal, pickSelectedLabels } from "@nodeyard/shared-nodes";
import { findCondition, matchesSelector, type Node, NodeLabel, type Selector, toSelector } from "@nodeyard/types";

type Settings = Pick<SharedNodesSettings, "mode" | "nodeSelector" | "copy">;

const PLATFORM = toSelector({ [NodeLabel.arch]: "", [NodeLabel.os]: "" });

export function trimHostNode(node: Node, { mode, nodeSelector, copy }: Settings): Node {
  // A pod can make a node visible with no change to the Node. A change of its labels brings the whole Node again.
  const input = { isUsed: true, matchesSelector: matchesSelector(nodeSelector, node.metadata.labels) };
  return isVisibleAsReal(mode, input) ? trimForRealNode(node, copy) : trimForFakeNode(node, nodeSelector);
}

/** Images are most of a Node, and attached volumes may be other tenants'. */
function trimForRealNode({ metadata, spec = {}, status = {} }: Node, copy: Settings["copy"]): Node {
  const { name, uid, resourceVersion, labels, annotations } = metadata;
  const { capacity, allocatable, conditions, addresses, daemonEndpoints, nodeInfo } = status;
  const images = copy.images ? status.images : undefined;
  return {
    metadata: { name, uid, resourceVersion, labels, annotations },
    spec: { taints: spec.taints, unschedulable: spec.unschedulable },
    status: { capacity, allocatable, conditions, addresses, daemonEndpoints, nodeInfo, images },
  };
}

/** Keeps the platform, the readiness, and the labels that the selector reads. */
function trimForFakeNode(node: Node, selector: Selector): Node {
  const { name, uid, resourceVersion } = node.metadata;
  const labels = pickSelectedLabels([...selector, ...PLATFORM], node.metadata.labels);
  const ready = findCondition(node, "Ready");
  return {
    metadata: { name, uid, resourceVersion, labels },
    status: {
      conditions: ready && [{ type: ready.type, status: ready.status }],
      // A kubelet sets both labels, so this is rarely kept.
      nodeInfo: labels[NodeLabel.arch] && labels[NodeLabel.os] ? undefined : node.status?.nodeInfo,
    },
  };
}
