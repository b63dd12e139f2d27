import type { Patch } from "@nodeyard/kube";
import { type Node, VClusterLabel } from "@nodeyard/types";
import { getTaintId, readSyncRecord, RECORD_ANNOTATION } from "../ownership.ts";
import { MANAGED_ANNOTATIONS, MANAGED_LABELS } from "../vcluster-metadata.ts";

/**
 * Releases a Node to vCluster. Its labels stay, because DaemonSets select by them, and are recorded as vCluster's.
 * The host's taints and cordon are removed, because nothing would remove them from a fake node later.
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
