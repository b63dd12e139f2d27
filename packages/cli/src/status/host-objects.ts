import { type Client, Informer, repeat, runTogether } from "@nodeyard/kube";
import {
  type ConfigMap,
  ConfigMaps,
  type KubeObject,
  MachineClaims,
  NodeProviders,
  PlacementPolicies,
  Pods,
  POOL_REPORTS_LABEL,
  type Resource,
  TENANT_CLUSTER_LABEL,
} from "@nodeyard/types";
import { listIfServed } from "../connection.ts";
import { CLUSTER_PODS_SELECTOR, ignoreForbidden } from "../hosted/find.ts";
import { warningLog } from "../terminal.ts";
import type { ClusterObjects } from "./clusters.ts";
import type { HostObjects } from "./overview.ts";

const REPORTS_SELECTOR = { labelSelector: POOL_REPORTS_LABEL };
const CLUSTERS_SELECTOR = { labelSelector: TENANT_CLUSTER_LABEL };
const REDRAW_MS = 250;
const RELIST_MS = 5000;

export async function listHostObjects(client: Client): Promise<HostObjects> {
  const [providers, claims, reports, policies, clusters] = await Promise.all([
    listIfServed(client, NodeProviders),
    listIfServed(client, MachineClaims),
    client.list(ConfigMaps, REPORTS_SELECTOR),
    listIfServed(client, PlacementPolicies),
    client.list(ConfigMaps, CLUSTERS_SELECTOR).then((statuses) => listClusterPods(client, statuses)),
  ]);
  return { providers, claims, reports, policies, clusters };
}

/** A user may be allowed to list the pods of only some namespaces, or of none. */
async function listClusterPods(client: Client, statuses: ConfigMap[]): Promise<ClusterObjects> {
  const all = statuses.length === 0 ? [] : await client.list(Pods, CLUSTER_PODS_SELECTOR).catch(ignoreForbidden);
  if (all) return { statuses, pods: all, forbidden: [] };
  const namespaces = [...new Set(statuses.map(({ metadata }) => metadata.namespace ?? ""))];
  const lists = await Promise.all(
    namespaces.map((namespace) => client.list(Pods, { namespace, ...CLUSTER_PODS_SELECTOR }).catch(ignoreForbidden)),
  );
  return { statuses, pods: lists.flatMap((pods) => pods ?? []), forbidden: namespaces.filter((_, at) => !lists[at]) };
}

/** Calls `onChange` once the caches have synced, and after each batch of changes. It never resolves. */
export async function watchHostObjects(client: Client, onChange: (objects: HostObjects) => void): Promise<void> {
  let hasChanged = true;
  const informers: Pick<Informer<KubeObject>, "run" | "waitForSync">[] = [];
  const createInformer = <T extends KubeObject>(resource: Resource<T>, scope = {}): Informer<T> => {
    const informer = new Informer(client, resource, { ...scope, log: warningLog, optionalOn: [404] });
    informer.onChange(() => (hasChanged = true));
    informers.push(informer);
    return informer;
  };
  const [providers, claims, reports, policies, statuses] = [
    createInformer(NodeProviders),
    createInformer(MachineClaims),
    createInformer(ConfigMaps, REPORTS_SELECTOR),
    createInformer(PlacementPolicies),
    createInformer(ConfigMaps, CLUSTERS_SELECTOR),
  ] as const;
  // Without the permission for all namespaces, the pods are listed again from time to time.
  const canListPods = await client.list(Pods, CLUSTER_PODS_SELECTOR).catch(ignoreForbidden);
  const pods = canListPods && createInformer(Pods, CLUSTER_PODS_SELECTOR);
  let relistAt = 0;
  const notify = async (signal: AbortSignal): Promise<void> => {
    for (const informer of informers) await informer.waitForSync(signal);
    await repeat(signal, REDRAW_MS, async () => {
      if (!hasChanged && (pods || performance.now() < relistAt)) return;
      [hasChanged, relistAt] = [false, performance.now() + RELIST_MS];
      const clusters = pods
        ? { statuses: statuses.list(), pods: pods.list(), forbidden: [] }
        : await listClusterPods(client, statuses.list()).catch(() => undefined);
      // The informers report an outage.
      if (!clusters) return;
      onChange({
        providers: providers.list(),
        claims: claims.list(),
        reports: reports.list(),
        policies: policies.list(),
        clusters,
      });
    });
  };
  return runTogether(new AbortController().signal, [
    notify,
    ...informers.map((informer) => (signal: AbortSignal) => informer.run(signal)),
  ]);
}
