import type { Overview, PoolRow } from "./overview.ts";
import { formatTable } from "./table.ts";

export function formatOverview(
  { clusters, providers, pools, machines, policies, cost }: Overview,
  nowMs: number,
): string {
  const tables = [
    clusters.map((row) => ({
      NAMESPACE: row.namespace,
      CLUSTER: row.name,
      PHASE: row.phase,
      VERSION: row.wantedVersion ? `${row.version ?? "none"} -> ${row.wantedVersion}` : row.version,
      ENDPOINT: row.endpoint,
      ETCD: row.etcdMembers && `${row.etcdMembersReady ?? "?"}/${row.etcdMembers}`,
      BACKUP: row.lastBackup && formatBackupAge(row.lastBackup, nowMs),
      MESSAGE: [row.message, ...row.problems].join(" "),
    })),
    providers.map(({ name, phase, types, message }) => ({
      PROVIDER: name,
      PHASE: phase,
      TYPES: types,
      MESSAGE: message,
    })),
    pools.map((pool) => ({
      TENANT: pool.tenant,
      POOL: pool.name,
      PROVIDER: pool.provider,
      PHASE: pool.phase,
      MACHINES: pool.machines,
      LIMITS: formatLimits(pool),
      COST: pool.cost,
      MESSAGE: pool.message,
    })),
    machines.map((row) => ({
      TENANT: row.tenant,
      MACHINE: row.name,
      TYPE: row.type,
      PHASE: row.phase,
      AGE: formatAge(nowMs - Date.parse(row.created ?? "")),
      COST: row.cost,
      MESSAGE: row.message,
    })),
    policies.map(({ name, phase, nodes, podsOutside, message }) => ({
      POLICY: name,
      PHASE: phase,
      NODES: nodes,
      OUTSIDE: podsOutside,
      MESSAGE: message,
    })),
  ];
  const parts = tables.map(formatTable).filter(Boolean);
  if (parts.length === 0)
    return "This cluster has no NodeProvider, pool or PlacementPolicy. Check that it is the host.";
  return [...parts, ...(machines.length > 0 ? [`Cost of all machines: ${cost}`] : [])].join("\n\n");
}

function formatBackupAge(time: string, nowMs: number): string {
  const ageMs = nowMs - Date.parse(time);
  return Number.isNaN(ageMs) ? time : `${formatAge(ageMs)} ago`;
}

function formatLimits({ limits, used }: PoolRow): string {
  return (
    Object.entries(limits)
      .map(([name, limit]) => `${name} ${used[name] ?? 0}/${limit}`)
      .join(", ") || "none"
  );
}

/** As kubectl does, it changes to the next unit at two of them. */
export function formatAge(ageMs: number): string {
  const seconds = Math.max(0, ageMs / 1000);
  const units = [
    ["d", 86_400],
    ["h", 3600],
    ["m", 60],
  ] as const;
  const [unit, length] = units.find(([, each]) => seconds >= 2 * each) ?? ["s", 1];
  return `${Math.floor(seconds / length)}${unit}`;
}
