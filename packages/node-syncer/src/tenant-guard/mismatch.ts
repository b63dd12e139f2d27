// Whether the tenant's kubeconfig points to the tenant. Syncing to another cluster would delete its Nodes and its pods.
import type { Tenant } from "@nodeyard/config";
import { type Node, toKey, VClusterLabel } from "@nodeyard/types";
import { isOwned, readSyncRecord } from "../ownership.ts";

/** What is known about the host and the kubeconfig's cluster. Methods, so that each is computed only when needed. */
export interface Observations {
  /** The host runs one of this cluster's pods for the tenant. */
  hasSharedPod(): boolean;
  /** The tenant has pods on the host that name the pod they were synced from. */
  hasHostPods(): boolean;
  hasRunningPods(): boolean;
  /** Such a cluster gets machines of its own, and may have no Node yet. */
  hasKarpenter(): boolean;
  findNode(attribution: Attribution): Node | undefined;
}

/** Which tenant a Node was synced for. Nodes of version 0.1 and vCluster's fake ones do not record it. */
export type Attribution = "tenant" | "other" | "none";

export function attributeNode(node: Node, tenant: Tenant): Attribution {
  const recorded = readSyncRecord(node).tenant;
  if (recorded) return recorded === toKey(tenant) ? "tenant" : "other";
  const managedBy = isOwned(node) ? undefined : node.metadata.labels?.[VClusterLabel.managedBy];
  return managedBy && managedBy !== tenant.name ? "other" : "none";
}

/**
 * Why the cluster is not the tenant, or undefined if it is. A shared pod overrides every other check, so a renamed or
 * recreated tenant needs no manual step.
 */
export function findMismatch(observed: Observations): string | undefined {
  if (observed.hasSharedPod()) return undefined;
  const otherNode = observed.findNode("other");
  if (otherNode) {
    const owner = readSyncRecord(otherNode).tenant ?? otherNode.metadata.labels?.[VClusterLabel.managedBy];
    return `its Node ${otherNode.metadata.name} belongs to the tenant ${JSON.stringify(owner?.slice(0, 130))}`;
  }
  if (observed.hasKarpenter()) return "it serves karpenter.sh, as a cluster with nodes of its own does";
  if (observed.hasHostPods() && (observed.hasRunningPods() || observed.findNode("none")))
    return "none of the tenant's pods on the host comes from it";
  // If a Node was synced for this tenant, the host may just have lost the tenant's last pods.
  if (observed.hasRunningPods() && !observed.findNode("tenant"))
    return "it runs pods, and the host runs none of them for the tenant";
  return undefined;
}

export function describeMismatch(mismatch: string, tenant: Tenant): string {
  return (
    `The kubeconfig does not point to the tenant ${toKey(tenant)}: ${mismatch}. Check tenant.kubeconfigSecret, ` +
    "tenant.name, tenant.namespace and podMapping. Syncing starts once the host runs one of its pods for this tenant."
  );
}
