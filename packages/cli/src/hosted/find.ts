// Finds hosted clusters on the host, by their status ConfigMaps.
import { UsageError } from "@nodeyard/config";
import { type Client, hasCode } from "@nodeyard/kube";
import {
  type ConfigMap,
  ConfigMaps,
  excludeTenantCopies,
  field,
  getTenantClusterNames,
  type ObjectRef,
  parseTenantClusterStatus,
  Pods,
  TENANT_CLUSTER_LABEL,
  toKey,
} from "@nodeyard/types";
import type { HostConnection } from "../connection.ts";
import { buildClusterState, type ClusterRef, type ClusterState } from "./state.ts";

export const CLUSTER_NAMESPACE_OPTION = {
  namespace: { value: "NAME", short: "n", help: "the release's namespace (default: look in all)" },
} as const;

const { controlPlanePods, etcdPods } = getTenantClusterNames("");
const NAME_LABEL = "app.kubernetes.io/name";

/** The status ConfigMap of every hosted cluster. */
export const CLUSTERS_SELECTOR = { labelSelector: excludeTenantCopies(TENANT_CLUSTER_LABEL) };
/** The pods of every hosted cluster. */
export const CLUSTER_PODS_SELECTOR = {
  labelSelector: excludeTenantCopies(`${NAME_LABEL} in (${controlPlanePods[NAME_LABEL]},${etcdPods[NAME_LABEL]})`),
};

/** Undefined for another ConfigMap that has the label. */
export function toClusterRef({ metadata }: ConfigMap): ClusterRef | undefined {
  const { namespace, labels: { [TENANT_CLUSTER_LABEL]: name } = {} } = metadata;
  return namespace && name && metadata.name === getTenantClusterNames(name).status ? { namespace, name } : undefined;
}

export function ignoreForbidden(error: unknown): undefined {
  if (!hasCode(error, 403)) throw error;
  return undefined;
}

/** Undefined if that is forbidden. */
export async function listClusters(client: Client, namespace?: string): Promise<ClusterRef[] | undefined> {
  const configMaps = await client.list(ConfigMaps, { ...CLUSTERS_SELECTOR, namespace }).catch(ignoreForbidden);
  return configMaps?.flatMap((configMap) => toClusterRef(configMap) ?? []);
}

/** `howToChoose` tells the user how this command takes a namespace. */
export async function findCluster(
  host: HostConnection,
  { name, namespace: given }: ObjectRef,
  howToChoose = "--namespace",
): Promise<ClusterRef> {
  if (!field.dnsLabel.safeParse(name).success)
    throw new UsageError(`"${name}" is not the name of a cluster. Write the name of its Helm release.`);
  const namespace = given ?? (host.current?.name === name ? host.current.namespace : undefined);
  const { clusters, where } = await searchClusters(host, { name, namespace });
  const [found, ...others] = clusters.filter((cluster) => cluster.name === name);
  if (found && others.length === 0) return found;
  if (found) {
    const namespaces = [found, ...others].map((cluster) => cluster.namespace).join(", ");
    throw new UsageError(`There are clusters named ${name} in the namespaces ${namespaces}. Pass ${howToChoose}.`);
  }
  const fix =
    clusters.length > 0
      ? `It has ${clusters.map(toKey).join(", ")}.`
      : `Check ${howToChoose} and --context, or install the chart tenant-cluster.`;
  throw new UsageError(`The host "${host.context}" has no cluster ${name} ${where}. ${fix}`);
}

async function searchClusters(
  { client, namespace: own }: HostConnection,
  { name, namespace }: ObjectRef,
): Promise<{ clusters: ClusterRef[]; where: string }> {
  const findIn = async (place: string): Promise<ClusterRef | undefined> => {
    const configMap = await client.get(ConfigMaps, { namespace: place, name: getTenantClusterNames(name).status });
    return configMap && toClusterRef(configMap);
  };
  if (namespace) {
    const found = await findIn(namespace);
    return { clusters: found ? [found] : [], where: `in the namespace ${namespace}` };
  }
  const clusters = await listClusters(client);
  if (clusters) return { clusters, where: "in any namespace" };
  const likely = [...new Set([own, name])];
  const found = await Promise.all(likely.map((place) => findIn(place).catch(ignoreForbidden)));
  return {
    clusters: found.filter((cluster) => cluster !== undefined),
    where: `that you may read in the namespace ${likely.join(" or ")}, and you may not list all namespaces`,
  };
}

export async function readClusterState(client: Client, ref: ClusterRef): Promise<ClusterState> {
  const { namespace, name } = ref;
  const [configMap, pods] = await Promise.all([
    client.get(ConfigMaps, { namespace, name: getTenantClusterNames(name).status }),
    client.list(Pods, { namespace, ...CLUSTER_PODS_SELECTOR }),
  ]);
  if (!configMap) throw new UsageError(`The cluster ${toKey(ref)} has been uninstalled. Install it again.`);
  return buildClusterState(ref, parseTenantClusterStatus(configMap), pods);
}
