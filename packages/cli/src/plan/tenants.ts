// The tenants that the host has, and which of them a set of values is for.
import { getAnnotation, parsePoolRecord, type PoolRecord } from "@nodeyard/auto-nodes/pools";
import { UsageError } from "@nodeyard/config";
import {
  type ConfigMap,
  groupBy,
  isDeleting,
  isRefused,
  type MachineClaim,
  parsePoolReport,
  type PoolReport,
} from "@nodeyard/types";
import { toClusterRef } from "../hosted/find.ts";
import { parseShim, type Shim } from "../pool-reports.ts";

export interface Tenant {
  name: string;
  /** Absent if only its machines are left. */
  namespace?: string;
  shim?: Shim;
  /** It is a release of the chart tenant-cluster. */
  isHosted?: boolean;
  pools: Map<string, { report: PoolReport; record?: PoolRecord }>;
  claims: MachineClaim[];
}

export interface TenantObjects {
  reports: ConfigMap[];
  clusters: ConfigMap[];
  claims: MachineClaim[];
}

/** It leaves out the machines that are going anyway, and those that no shim has claimed. */
export function listTenants({ reports, clusters, claims }: TenantObjects): Tenant[] {
  const tenants = reports.map(parseTenant);
  for (const { name, namespace } of clusters.flatMap((configMap) => toClusterRef(configMap) ?? [])) {
    const found = tenants.find((tenant) => tenant.name === name && tenant.namespace === namespace);
    if (found) found.isHosted = true;
    else tenants.push({ name, namespace, isHosted: true, pools: new Map(), claims: [] });
  }
  const staying = claims.filter(
    (claim) => getAnnotation(claim, "nodeClaim") && !isDeleting(claim) && !isRefused(claim),
  );
  for (const group of groupBy(staying, ({ metadata, spec }) => `${metadata.namespace}/${spec.tenant}`).values()) {
    const [name = "", claimNamespace] = [group[0]?.spec.tenant, group[0]?.metadata.namespace];
    const named = tenants.filter((tenant) => tenant.name === name);
    const owner =
      named.find((tenant) => getClaimNamespace(tenant) === claimNamespace) ??
      named.find((tenant) => getClaimNamespace(tenant) === undefined);
    if (owner) owner.claims = group;
    else tenants.push({ name, pools: new Map(), claims: group });
  }
  return tenants;
}

function parseTenant(configMap: ConfigMap): Tenant {
  const shim = parseShim(configMap);
  const pools: Tenant["pools"] = new Map();
  for (const text of Object.values(configMap.data ?? {})) {
    const report = parsePoolReport(text);
    if (report) pools.set(report.name, { report, record: parsePoolRecord(text) });
  }
  return { name: shim.tenant, namespace: shim.namespace, shim, pools, claims: [] };
}

export function getClaimNamespace({ pools, claims }: Tenant): string | undefined {
  return claims[0]?.metadata.namespace ?? [...pools.values()][0]?.report.claimNamespace;
}

export interface TenantChoice {
  /** From --tenant or the values. */
  name?: string;
  /** From --namespace. */
  namespace?: string;
  /** That of the kubeconfig's context, which Helm would use. */
  defaultNamespace: string;
}

/** A tenant that the host does not have is a new one. */
export function selectTenant(tenants: Tenant[], { name, namespace, defaultNamespace }: TenantChoice): Tenant {
  const installed = tenants.filter((tenant) => tenant.namespace !== undefined);
  const matches = installed.filter(
    (tenant) => (name ?? tenant.name) === tenant.name && (namespace ?? tenant.namespace) === tenant.namespace,
  );
  const inDefault = matches.filter((tenant) => tenant.namespace === defaultNamespace);
  const candidates = inDefault.length > 0 ? inDefault : matches;
  const [first, second] = candidates;
  if (first && !second) return first;
  if (second) {
    const shown = candidates.slice(0, 10).map((tenant) => `${tenant.name} in the namespace ${tenant.namespace}`);
    const more = candidates.length > shown.length ? `, and ${candidates.length - shown.length} more` : "";
    const flag = candidates.every((tenant) => tenant.namespace === second.namespace) ? "--tenant" : "--namespace";
    throw new UsageError(`The values could be for ${shown.join(", or ")}${more}. Pass ${flag} NAME.`);
  }
  const newName = name ?? namespace ?? defaultNamespace;
  const left = tenants.find((tenant) => tenant.name === newName && tenant.namespace === undefined);
  return left ?? { name: newName, pools: new Map(), claims: [] };
}
