// All that a plan reads. It reads no Secret.
import type { Client } from "@nodeyard/kube";
import {
  type ConfigMap,
  ConfigMaps,
  Deployments,
  MachineClaims,
  type NodeProvider,
  NodeProviders,
  Services,
} from "@nodeyard/types";
import { listIfServed } from "../connection.ts";
import { CLUSTERS_SELECTOR, ignoreForbidden } from "../hosted/find.ts";
import { parsePoolReports, parseShim, REPORTS_SELECTOR } from "../pool-reports.ts";
import type { ControlPlaneObjects } from "./endpoint.ts";
import type { Tenant, TenantObjects } from "./tenants.ts";

export interface HostObjects extends TenantObjects {
  providers: NodeProvider[];
  /** By the API server's clock. */
  nowMs: number;
  /** Set if the user may not list all namespaces, so that other tenants are missing. */
  onlyNamespace?: string;
}

/** For a user who may not list all namespaces, it reads `namespace`, and those of its tenants' claims. */
export async function fetchHostObjects(client: Client, namespace: string): Promise<HostObjects> {
  return (await fetchIn(client).catch(ignoreForbidden)) ?? fetchIn(client, namespace);
}

async function fetchIn(client: Client, namespace?: string): Promise<HostObjects> {
  const [providers, reports, clusters, serverTime] = await Promise.all([
    listIfServed(client, NodeProviders),
    client.list(ConfigMaps, { ...REPORTS_SELECTOR, namespace }),
    client.list(ConfigMaps, { ...CLUSTERS_SELECTOR, namespace }),
    client.fetchServerTime(ConfigMaps, { ...REPORTS_SELECTOR, namespace }),
  ]);
  const scopes = namespace === undefined ? [undefined] : [...new Set(reports.map(findClaimNamespace))];
  const lists = await Promise.all(scopes.map((scope) => listIfServed(client, MachineClaims, { namespace: scope })));
  return {
    providers,
    reports,
    clusters,
    claims: lists.flat(),
    nowMs: serverTime ?? Date.now(),
    onlyNamespace: namespace,
  };
}

function findClaimNamespace(reports: ConfigMap): string {
  return parsePoolReports([reports])[0]?.claimNamespace ?? `${parseShim(reports).tenant}-machines`;
}

export async function fetchControlPlane(client: Client, { name, namespace }: Tenant): Promise<ControlPlaneObjects> {
  const [service, deployment] = await Promise.all([
    client.get(Services, { namespace, name }).catch(ignoreForbidden),
    client.get(Deployments, { namespace, name }).catch(ignoreForbidden),
  ]);
  return { service, deployment };
}
