import type { SharedNodesSettings } from "@nodeyard/config/shared-nodes";
import type { Client } from "@nodeyard/kube";
import type { Clusters } from "@nodeyard/service";
import { findTenantRef, getHostScope, isReferenceTo, type TenantRef } from "@nodeyard/shared-nodes";
import { Nodes, Pods, toKey } from "@nodeyard/types";
import { attributeNode, type Observations } from "./mismatch.ts";

/** Every user may read an API server's groups. */
export async function isServingKarpenter(tenant: Client, options: { signal?: AbortSignal }): Promise<boolean> {
  const { groups } = await tenant.json<{ groups: { name: string }[] }>({ ...options, method: "GET", path: "/apis" });
  return groups.some(({ name }) => name === "karpenter.sh");
}

/** A live read of both API servers. */
export async function fetchObservations(
  { host, tenant }: Clusters,
  settings: SharedNodesSettings,
  options: { signal?: AbortSignal } = {},
): Promise<Observations> {
  const refs = new Map<string, TenantRef>();
  for await (const { items } of host.listPages(Pods, { ...options, ...getHostScope(settings) })) {
    for (const ref of items.map(({ metadata }) => findTenantRef(metadata, settings)))
      if (ref) refs.set(toKey(ref), ref);
  }
  let [hasSharedPod, hasRunningPods] = [false, false];
  for await (const { items } of tenant.listPages(Pods, options)) {
    hasSharedPod ||= items.some((pod) => isReferenceTo(refs.get(toKey(pod.metadata)), pod));
    hasRunningPods ||= items.some(({ status }) => status?.phase === "Running");
  }
  const nodes = await tenant.list(Nodes, options);
  const hasKarpenter = await isServingKarpenter(tenant, options);
  return {
    hasKarpenter: () => hasKarpenter,
    hasSharedPod: () => hasSharedPod,
    hasHostPods: () => refs.size > 0,
    hasRunningPods: () => hasRunningPods,
    findNode: (attribution) => nodes.find((node) => attributeNode(node, settings.tenant) === attribution),
  };
}
