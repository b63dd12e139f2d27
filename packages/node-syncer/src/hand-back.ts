import type { Patch } from "@nodeyard/kube";
import { type Node, VClusterLabel } from "@nodeyard/types";
import { RECORD_ANNOTATION, recordOn, taintId } from "./ownership.ts";
import { MANAGED_ANNOTATIONS, MANAGED_LABELS } from "./vcluster-marks.ts";

/**
 * Makes a Node vCluster's. Its labels stay, since DaemonSets select by them, and are listed as vCluster lists its own.
 * The host's taints and cordon go, since nothing would lift them from a fake node.
 */
export function buildHandBackPatch(node: Node, tenantName: string): Patch<Node> {
  const record = recordOn(node);
  const { spec: { taints = [], unschedulable = false } = {} } = node;
  return {
    metadata: {
      // Without its own label, vCluster would keep a real node that the host has lost.
      labels: { [VClusterLabel.controlledBy]: null, [VClusterLabel.managedBy]: tenantName },
      annotations: {
        [RECORD_ANNOTATION]: null,
        [MANAGED_LABELS]: record.labels.join("\n") || null,
        [MANAGED_ANNOTATIONS]: record.annotations.join("\n") || null,
      },
    },
    spec: {
      taints: taints.filter((taint) => !record.taints.includes(taintId(taint))),
      unschedulable: unschedulable && !record.isCordoned,
    },
  };
}
