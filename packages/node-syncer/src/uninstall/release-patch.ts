import type { Patch } from "@nodeyard/kube";
import { type Node, VClusterLabel } from "@nodeyard/types";
import { getTaintId, readSyncRecord, RECORD_ANNOTATION } from "../ownership.ts";
import { MANAGED_ANNOTATIONS, MANAGED_LABELS } from "../vcluster-metadata.ts";

/**
 * Makes a Node vCluster's. Its labels stay, since DaemonSets select by them, and are listed as vCluster lists its own.
 * The host's taints and cordon go, since nothing would lift them from a fake node.
 */
export function buildReleasePatch(node: Node, tenantName: string): Patch<Node> {
  const record = readSyncRecord(node);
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
      taints: taints.filter((taint) => !record.taints.includes(getTaintId(taint))),
      unschedulable: unschedulable && !record.isCordoned,
    },
  };
}
