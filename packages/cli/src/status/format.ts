import { formatCost } from "@nodeyard/types";
import { sanitize } from "../terminal.ts";
import { formatAge } from "./format-age.ts";
import { formatMachineMessage, formatMessage, formatPoolMessage } from "./messages.ts";
import type { Overview } from "./overview.ts";
import type { CostSum, PoolRow } from "./pools.ts";
import { formatTable } from "./table.ts";

export function formatOverview(overview: Overview, nowMs: number): string {
  const { clusters, providers, pools, machines, policies, notChecked } = overview;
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
    providers.map((row) => ({
      PROVIDER: row.name,
      PHASE: row.phase,
      TYPES: row.types,
      MESSAGE: formatMessage(row, nowMs),
    })),
    pools.map((pool) => ({
      TENANT: pool.tenant,
      POOL: pool.name,
      PROVIDER: pool.provider || undefined,
      PHASE: pool.phase,
      MACHINES: pool.machines,
      LIMITS: formatLimits(pool),
      COST: formatCostSum(pool),
      MESSAGE: formatPoolMessage(pool, nowMs),
    })),
    machines.map((row) => ({
      TENANT: row.tenant,
      MACHINE: row.name,
      TYPE: row.spot ? `${row.type} (spot)` : row.type,
      PHASE: row.phase,
      AGE: formatAge(nowMs - Date.parse(row.created ?? "")),
      COST: row.cost === undefined ? "?" : formatCost(row.cost),
      STAGE: row.stage,
      "IN-STAGE": row.stageSince && formatAge(nowMs - Date.parse(row.stageSince)),
      MESSAGE: formatMachineMessage(row, nowMs),
    })),
    policies.map((row) => ({
      POLICY: row.name,
      PHASE: row.phase,
      NODES: row.nodes,
      OUTSIDE: row.podsOutside,
      MESSAGE: formatMessage(row, nowMs),
    })),
  ];
  const parts = tables.map(formatTable).filter(Boolean);
  if (parts.length === 0)
    return "This cluster has no NodeProvider, pool or PlacementPolicy. Check that it is the host.";
  const unpriced = overview.unpriced > 0 ? `, without ${overview.unpriced} whose cost is not known` : "";
  if (machines.length > 0) parts.push(`Cost of all machines: ${formatCost(overview.cost)}${unpriced}`);
  if (notChecked.length > 0) parts.push(`Not checked: ${notChecked.join("; ")}.`);
  return parts.join("\n\n");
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

function formatCostSum({ cost, unpriced }: CostSum): string {
  return `${formatCost(cost)}${unpriced > 0 ? "+?" : ""}`;
}

/** What `--check` adds below the tables. */
export function formatProblems({ problems }: Overview, nowMs: number): string {
  if (problems.length === 0) return "Healthy.";
  const lines = problems.map((problem) => {
    const text = `${problem.kind} ${problem.name}: ${problem.since ? "" : `${problem.reason}: `}${formatMessage(problem, nowMs)}`;
    return `  ${sanitize(text).replace(/\s+/g, " ")}`;
  });
  return ["Unhealthy:", ...lines].join("\n");
}
