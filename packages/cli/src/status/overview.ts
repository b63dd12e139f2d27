import {
  type ConfigMap,
  getChargedResources,
  isDeleting,
  isRefused,
  type MachineClaim,
  type NodeProvider,
  type PlacementPolicy,
  type PoolReport,
  type ResourceList,
  sumResources,
} from "@nodeyard/types";
import { parsePoolReports } from "../pool-reports.ts";
import { buildClusterRows, type ClusterObjects, type ClusterRow } from "./clusters.ts";

export interface HostObjects {
  providers: NodeProvider[];
  claims: MachineClaim[];
  reports: ConfigMap[];
  policies: PlacementPolicy[];
  clusters: ClusterObjects;
}

interface StatusRow {
  name: string;
  phase: string;
  message?: string;
}

export interface MachineRow extends StatusRow {
  namespace?: string;
  tenant: string;
  pool: string;
  provider: string;
  type: string;
  created?: string;
  /** Absent if the provider no longer lists the type. */
  cost?: number;
}

export interface PoolRow extends StatusRow, Pick<PoolReport, "tenant" | "provider" | "quantity" | "limits"> {
  machines: number;
  used: ResourceList;
  cost: number;
}

export interface Overview {
  clusters: ClusterRow[];
  providers: (StatusRow & { types: number })[];
  pools: PoolRow[];
  machines: MachineRow[];
  policies: (StatusRow & { nodes?: number; podsOutside?: number })[];
  cost: number;
}

/** By provider/type. */
type Costs = Map<string, number | undefined>;

/** With a namespace: only the clusters and the pools of the shims there, and the machines of those pools or of that namespace. */
export function buildOverview(
  { providers, claims, reports, policies, clusters }: HostObjects,
  namespace?: string,
): Overview {
  const pools = parsePoolReports(reports.filter(({ metadata }) => !namespace || metadata.namespace === namespace));
  const namespaces = new Set([namespace, ...pools.map(({ claimNamespace }) => claimNamespace)]);
  const shownClaims = claims.filter(({ metadata }) => !namespace || namespaces.has(metadata.namespace));
  const costs: Costs = new Map(
    providers.flatMap(
      ({ metadata, status }) =>
        status?.nodeTypes?.map(({ name, cost }) => [`${metadata.name}/${name}`, cost] as const) ?? [],
    ),
  );
  const shownPolicies = policies.filter(({ spec }) => !namespace || (spec.namespaces?.includes(namespace) ?? true));
  return {
    clusters: buildClusterRows(clusters, namespace),
    providers: sortRows(
      providers.map((provider) => ({ ...summarizeStatus(provider), types: provider.status?.nodeTypes?.length ?? 0 })),
    ),
    pools: sortRows(pools.map((report) => buildPoolRow(report, shownClaims, costs))),
    machines: sortRows(shownClaims.map((claim) => buildMachineRow(claim, costs))),
    policies: sortRows(
      shownPolicies.map((policy) => ({
        ...summarizeStatus(policy, "placement-webhook"),
        nodes: policy.status?.matchingNodes,
        podsOutside: policy.status?.podsOutsidePool,
      })),
    ),
    cost: sumCosts(shownClaims, costs),
  };
}

function buildPoolRow(report: PoolReport, allClaims: MachineClaim[], costs: Costs): PoolRow {
  const { tenant, name, provider, claimNamespace, quantity, limits, phase, message } = report;
  const claims = allClaims
    .filter((claim) => !isRefused(claim))
    .filter(
      ({ metadata, spec }) => metadata.namespace === claimNamespace && spec.tenant === tenant && spec.pool === name,
    );
  const used = sumResources(claims.map(getChargedResources));
  const cost = sumCosts(claims, costs);
  return { tenant, name, provider, phase, message, quantity, machines: claims.length, used, limits, cost };
}

function buildMachineRow(claim: MachineClaim, costs: Costs): MachineRow {
  const { tenant, pool, providerRef: provider, typeRef: type } = claim.spec;
  const { namespace, creationTimestamp: created } = claim.metadata;
  const status = { ...summarizeStatus(claim), ...(isDeleting(claim) && { phase: "Deleting" }) };
  return { ...status, namespace, tenant, pool, provider, type, created, cost: getCost(claim, costs) };
}

/** A refused claim has no machine. */
function getCost(claim: MachineClaim, costs: Costs): number | undefined {
  return isRefused(claim) ? 0 : costs.get(`${claim.spec.providerRef}/${claim.spec.typeRef}`);
}

function sumCosts(claims: MachineClaim[], costs: Costs): number {
  return claims.reduce((sum, claim) => sum + (getCost(claim, costs) ?? 0), 0);
}

function summarizeStatus(
  { metadata, status }: NodeProvider | MachineClaim | PlacementPolicy,
  controller = "provider",
): StatusRow {
  return {
    name: metadata.name,
    phase: status?.phase ?? "Pending",
    message: status?.message ?? `No ${controller} has seen it. Check that one is installed.`,
  };
}

function sortRows<Row extends { name: string; tenant?: string }>(rows: Row[]): Row[] {
  return rows.sort((a, b) => `${a.tenant}/${a.name}`.localeCompare(`${b.tenant}/${b.name}`));
}
