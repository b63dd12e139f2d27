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

export interface HostObjects {
  providers: NodeProvider[];
  claims: MachineClaim[];
  reports: ConfigMap[];
  policies: PlacementPolicy[];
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
  providers: (StatusRow & { types: number })[];
  pools: PoolRow[];
  machines: MachineRow[];
  policies: (StatusRow & { nodes?: number; podsOutside?: number })[];
  cost: number;
}

export function parsePoolReports(configMaps: ConfigMap[]): PoolReport[] {
  return configMaps.flatMap(({ data = {} }) => Object.values(data).map((text) => JSON.parse(text) as PoolReport));
}

/** With a namespace: only the pools of the shims there, and the machines of those pools or of that namespace. */
export function buildOverview({ providers, claims, reports, policies }: HostObjects, namespace?: string): Overview {
  const pools = parsePoolReports(reports.filter(({ metadata }) => !namespace || metadata.namespace === namespace));
  const namespaces = new Set([namespace, ...pools.map(({ claimNamespace }) => claimNamespace)]);
  const shown = claims.filter(({ metadata }) => !namespace || namespaces.has(metadata.namespace));
  const prices = new Map(
    providers.flatMap(
      ({ metadata, status }) =>
        status?.nodeTypes?.map(({ name, cost }) => [`${metadata.name}/${name}`, cost] as const) ?? [],
    ),
  );
  const getCost = (claim: MachineClaim): number | undefined =>
    isRefused(claim) ? 0 : prices.get(`${claim.spec.providerRef}/${claim.spec.typeRef}`);
  const sumCosts = (some: MachineClaim[]): number => some.reduce((sum, claim) => sum + (getCost(claim) ?? 0), 0);

  const buildPoolRow = ({
    tenant,
    name,
    provider,
    claimNamespace,
    quantity,
    limits,
    phase,
    message,
  }: PoolReport): PoolRow => {
    const own = shown
      .filter((claim) => !isRefused(claim))
      .filter(
        ({ metadata, spec }) => metadata.namespace === claimNamespace && spec.tenant === tenant && spec.pool === name,
      );
    const used = sumResources(own.map(getChargedResources));
    return {
      tenant,
      name,
      provider,
      phase,
      message,
      quantity,
      machines: own.length,
      used,
      limits,
      cost: sumCosts(own),
    };
  };
  const buildMachineRow = (claim: MachineClaim): MachineRow => {
    const { tenant, pool, providerRef: provider, typeRef: type } = claim.spec;
    const { namespace: within, creationTimestamp: created } = claim.metadata;
    return {
      ...summarizeStatus(claim),
      ...(isDeleting(claim) && { phase: "Deleting" }),
      namespace: within,
      tenant,
      pool,
      provider,
      type,
      created,
      cost: getCost(claim),
    };
  };
  const governing = policies.filter(({ spec }) => !namespace || (spec.namespaces?.includes(namespace) ?? true));
  return {
    providers: sortRows(
      providers.map((provider) => ({ ...summarizeStatus(provider), types: provider.status?.nodeTypes?.length ?? 0 })),
    ),
    pools: sortRows(pools.map(buildPoolRow)),
    machines: sortRows(shown.map(buildMachineRow)),
    policies: sortRows(
      governing.map((policy) => ({
        ...summarizeStatus(policy),
        nodes: policy.status?.matchingNodes,
        podsOutside: policy.status?.podsOutsidePool,
      })),
    ),
    cost: sumCosts(shown),
  };
}

function summarizeStatus({ metadata, status }: NodeProvider | MachineClaim | PlacementPolicy): StatusRow {
  return {
    name: metadata.name,
    phase: status?.phase ?? "Pending",
    message: status?.message ?? "No provider has seen it. Check that one is installed.",
  };
}

function sortRows<Row extends { name: string; tenant?: string }>(rows: Row[]): Row[] {
  return rows.sort((a, b) => `${a.tenant}/${a.name}`.localeCompare(`${b.tenant}/${b.name}`));
}
