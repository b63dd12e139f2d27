import {
  type ConfigMap,
  groupBy,
  isBrokenType,
  type MachineClaim,
  type NodeProvider,
  type PlacementPolicy,
} from "@nodeyard/types";
import { findProviderOutage, findShimOutage } from "../outages.ts";
import { listPools, parseShim } from "../pool-reports.ts";
import { buildClusterRows, type ClusterObjects, type ClusterRow } from "./clusters.ts";
import { buildMachineRow, type MachineContext, type MachineRow } from "./machines.ts";
import { buildPolicyRow, canCheckWebhook, type PolicyRow, type WebhookLeases } from "./policies.ts";
import { buildPoolRow, type CostSum, type PoolRow, sumClaimCosts } from "./pools.ts";
import { listProblems, type Problem } from "./problems.ts";
import { applyOutage, type StatusRow, summarizeStatus } from "./rows.ts";

export interface HostObjects {
  providers: NodeProvider[];
  claims: MachineClaim[];
  reports: ConfigMap[];
  policies: PlacementPolicy[];
  webhooks: WebhookLeases;
  clusters: ClusterObjects;
  /** By the API server's clock. */
  nowMs: number;
}

/** It holds times and no ages, so it changes only when a state does. */
export interface Overview extends CostSum {
  healthy: boolean;
  problems: Problem[];
  notChecked: string[];
  clusters: ClusterRow[];
  providers: (StatusRow & { types: number })[];
  pools: PoolRow[];
  machines: MachineRow[];
  policies: PolicyRow[];
}

/** With a namespace: only the clusters and the pools of the shims there, and the machines of those pools or of that namespace. */
export function buildOverview(objects: HostObjects, namespace?: string): Overview {
  const { providers, reports, webhooks, nowMs } = objects;
  const host: MachineContext = { providers, nowMs, pools: listPools(reports), shims: reports.map(parseShim) };
  const isShown = (place: string | undefined): boolean => !namespace || place === namespace;
  const pools = host.pools.filter(({ shim }) => isShown(shim.namespace));
  const claimNamespaces = new Set<string | undefined>(pools.map(({ claimNamespace }) => claimNamespace));
  const claims = objects.claims.filter(
    ({ metadata }) => isShown(metadata.namespace) || claimNamespaces.has(metadata.namespace),
  );
  const byTenant = groupBy(claims, ({ spec }) => spec.tenant);
  const policies = objects.policies.filter(({ spec }) => spec.namespaces?.some(isShown) ?? true);

  const rows = {
    clusters: buildClusterRows(objects.clusters, namespace),
    providers: sortRows(providers.map((provider) => buildProviderRow(provider, nowMs))),
    pools: sortRows(pools.map((pool) => buildPoolRow(pool, byTenant.get(pool.tenant) ?? [], host))),
    machines: sortRows(claims.map((claim) => buildMachineRow(claim, host))),
    policies: sortRows(policies.map((policy) => buildPolicyRow(policy, webhooks, nowMs))),
  };
  const shims = host.shims
    .filter((shim) => isShown(shim.namespace) && !pools.some(({ tenant }) => tenant === shim.tenant))
    .flatMap((shim) => {
      const outage = findShimOutage(shim, nowMs);
      return outage ? { name: shim.tenant, phase: "Unknown", ...outage } : [];
    });
  const hidden = rows.clusters.filter((row) => objects.clusters.forbidden.includes(row.namespace));
  const problems = listProblems(
    { ...rows, shims, clusters: rows.clusters.filter((row) => !hidden.includes(row)) },
    nowMs,
  );
  const notChecked = hidden.map((row) => `the cluster ${row.namespace}/${row.name}, whose pods you may not list`);
  if (!policies.every((policy) => canCheckWebhook(policy, webhooks)))
    notChecked.push("whether placement-webhook runs, since it has no Lease that you may find and read");
  return { ...rows, ...sumClaimCosts(claims, providers), healthy: problems.length === 0, problems, notChecked };
}

/** For a watch that has lost the host. The rows stay, since their objects may well exist, and none has a state. */
export function markHostLost(last: Overview, since: string, error: string): Overview {
  const outage = { reason: "HostUnreachable", message: `The host cannot be read: ${error}`, since };
  const forget = <Row extends object>(rows: Row[]): Row[] =>
    rows.map((row) => ({ ...row, ...outage, phase: "Unknown", fix: undefined }));
  return {
    ...last,
    clusters: forget(last.clusters),
    providers: forget(last.providers),
    pools: forget(last.pools),
    machines: forget(last.machines).map((row) => ({ ...row, stage: "Unknown", stageSince: since })),
    policies: forget(last.policies),
    healthy: false,
    problems: [{ kind: "host", name: "API server", ...outage }],
  };
}

function buildProviderRow(provider: NodeProvider, nowMs: number): Overview["providers"][number] {
  const types = provider.status?.nodeTypes ?? [];
  const row = { ...summarizeStatus(provider), types: types.length };
  // Its own phase says only that it has read its infrastructure. A type that is merely full works.
  const isUnusable = row.phase === "Available" && types.length > 0 && types.every(isBrokenType);
  const shown = isUnusable ? { ...row, phase: "Failed", reason: "NoUsableType" } : row;
  return applyOutage(shown, findProviderOutage(provider, nowMs));
}

function sortRows<Row extends { name: string; tenant?: string }>(rows: Row[]): Row[] {
  return rows.sort((a, b) => `${a.tenant}/${a.name}`.localeCompare(`${b.tenant}/${b.name}`));
}
