import type { Client } from "@nodeyard/kube";
import { type ConfigMap, ConfigMaps, MachineClaims, NodeProviders, PlacementPolicies, Pods } from "@nodeyard/types";
import { listIfServed } from "../connection.ts";
import { CLUSTER_PODS_SELECTOR, CLUSTERS_SELECTOR, ignoreForbidden } from "../hosted/find.ts";
import { fetchHostTime } from "../outages.ts";
import { REPORTS_SELECTOR } from "../pool-reports.ts";
import type { ClusterObjects } from "./clusters.ts";
import type { HostObjects } from "./overview.ts";
import { fetchWebhookLeases } from "./policies.ts";

export async function listHostObjects(client: Client): Promise<HostObjects> {
  const [providers, claims, reports, policies, clusters, nowMs] = await Promise.all([
    listIfServed(client, NodeProviders),
    listIfServed(client, MachineClaims),
    client.list(ConfigMaps, REPORTS_SELECTOR),
    listIfServed(client, PlacementPolicies),
    client.list(ConfigMaps, CLUSTERS_SELECTOR).then((statuses) => listClusterPods(client, statuses)),
    fetchHostTime(client),
  ]);
  return {
    providers,
    claims,
    reports,
    policies,
    clusters,
    nowMs,
    webhooks: await fetchWebhookLeases(client, policies),
  };
}

/** A user may be allowed to list the pods of only some namespaces, or of none. */
export async function listClusterPods(client: Client, statuses: ConfigMap[]): Promise<ClusterObjects> {
  const all = statuses.length === 0 ? [] : await client.list(Pods, CLUSTER_PODS_SELECTOR).catch(ignoreForbidden);
  if (all) return { statuses, pods: all, forbidden: [] };
  const namespaces = [...new Set(statuses.map(({ metadata }) => metadata.namespace ?? ""))];
  const lists = await Promise.all(
    namespaces.map((namespace) => client.list(Pods, { namespace, ...CLUSTER_PODS_SELECTOR }).catch(ignoreForbidden)),
  );
  return { statuses, pods: lists.flatMap((pods) => pods ?? []), forbidden: namespaces.filter((_, at) => !lists[at]) };
}
