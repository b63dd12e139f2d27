// Whether the cluster behind the tenant's kubeconfig is the tenant. A wrong one would lose its Nodes, and so its pods.
import type { Tenant } from "@nodeyard/config";
import type { SharedNodesSettings } from "@nodeyard/config/shared-nodes";
import type { Client } from "@nodeyard/kube";
import type { Clusters } from "@nodeyard/service";
import { type Node, Nodes, Pods, toKey, VClusterLabel } from "@nodeyard/types";
import { isOwned, readSyncRecord } from "../ownership.ts";
import { findOriginOfHostPod, isOriginOf, type Origin, scopeOfHostPods } from "../usage/node-usage.ts";

/** What the two clusters say of each other. Each is asked only if it matters. */
export interface Observations {
  /** The host runs one of this cluster's pods for the tenant. */
  hasSharedPod(): boolean;
  /** The tenant has pods on the host that name their origin. */
  hasHostPods(): boolean;
  hasRunningPods(): boolean;
  /** Such a cluster gets machines of its own, and may well have no Node. */
  hasKarpenter(): boolean;
  findNode(attribution: Attribution): Node | undefined;
}

/** Whom a Node was made for. Those of version 0.1 and vCluster's fake ones do not say. */
export type Attribution = "tenant" | "other" | "none";

export function attributeNode(node: Node, tenant: Tenant): Attribution {
  const syncedFor = readSyncRecord(node).tenant;
  if (syncedFor) return syncedFor === toKey(tenant) ? "tenant" : "other";
  const managedBy = isOwned(node) ? undefined : node.metadata.labels?.[VClusterLabel.managedBy];
  return managedBy && managedBy !== tenant.name ? "other" : "none";
}

/**
 * The reason to take the cluster for another, if there is one. A shared pod settles it, so a tenant that is renamed or
 * made again needs no step by hand.
 */
export function findMismatch(observed: Observations): string | undefined {
  if (observed.hasSharedPod()) return undefined;
  const foreign = observed.findNode("other");
  if (foreign) {
    const owner = readSyncRecord(foreign).tenant ?? foreign.metadata.labels?.[VClusterLabel.managedBy];
    return `its Node ${foreign.metadata.name} belongs to the tenant ${JSON.stringify(owner?.slice(0, 130))}`;
  }
  if (observed.hasKarpenter()) return "it serves karpenter.sh, as a cluster with nodes of its own does";
  if (observed.hasHostPods() && (observed.hasRunningPods() || observed.findNode("none")))
    return "none of the tenant's pods on the host comes from it";
  // With its mark, the host may just have lost the tenant's last pods.
  if (observed.hasRunningPods() && !observed.findNode("tenant"))
    return "it runs pods, and the host runs none of them for the tenant";
  return undefined;
}

export function describeMismatch(mismatch: string, tenant: Tenant): string {
  return (
    `The kubeconfig does not lead to the tenant ${toKey(tenant)}: ${mismatch}. Check tenant.kubeconfigSecret, ` +
    "tenant.name, tenant.namespace and podMapping. Syncing starts once the host runs one of its pods for this tenant."
  );
}

/** Every user may read an API server's groups. */
export async function isServingKarpenter(tenant: Client, call: { signal?: AbortSignal }): Promise<boolean> {
  const { groups } = await tenant.json<{ groups: { name: string }[] }>({ ...call, method: "GET", path: "/apis" });
  return groups.some(({ name }) => name === "karpenter.sh");
}

/** Asks both API servers, whatever the caches say. */
export async function fetchObservations(
  { host, tenant }: Clusters,
  settings: SharedNodesSettings,
  call: { signal?: AbortSignal } = {},
): Promise<Observations> {
  const origins = new Map<string, Origin>();
  for await (const { items } of host.listPages(Pods, { ...call, ...scopeOfHostPods(settings) })) {
    for (const origin of items.map((pod) => findOriginOfHostPod(pod, settings)))
      if (origin) origins.set(origin.key, origin);
  }
  let [hasSharedPod, hasRunningPods] = [false, false];
  for await (const { items } of tenant.listPages(Pods, call)) {
    hasSharedPod ||= items.some((pod) => isOriginOf(origins.get(toKey(pod.metadata)), pod));
    hasRunningPods ||= items.some(({ status }) => status?.phase === "Running");
  }
  const nodes = await tenant.list(Nodes, call);
  const hasKarpenter = await isServingKarpenter(tenant, call);
  return {
    hasKarpenter: () => hasKarpenter,
    hasSharedPod: () => hasSharedPod,
    hasHostPods: () => origins.size > 0,
    hasRunningPods: () => hasRunningPods,
    findNode: (attribution) => nodes.find((node) => attributeNode(node, settings.tenant) === attribution),
  };
}
