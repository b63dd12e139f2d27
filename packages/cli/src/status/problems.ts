// What `status --check` counts as unhealthy. docs/status.md has the same list.
import type { ClusterRow } from "./clusters.ts";
import type { MachineRow } from "./machines.ts";
import type { PoolRow } from "./pools.ts";
import type { StatusRow } from "./rows.ts";

export interface Problem extends Omit<StatusRow, "phase"> {
  kind: "host" | "cluster" | "provider" | "shim" | "pool" | "machine" | "policy";
  reason: string;
}

/** A budget that lets pods go one at a time holds a healthy drain for a while. */
const DRAIN_GRACE_MS = 60_000;
const DRAIN_REASONS = ["DrainBlocked", "HostDrainBlocked"];
const MACHINE_REASONS = ["JoinFailed", "Retrying", "DestroyFailed", "ProviderNotFound", "ShimNotFound"];

interface Rows {
  /** Only those whose pods could be read. */
  clusters: ClusterRow[];
  providers: StatusRow[];
  /** Only those that have no pool to show their outage. */
  shims: StatusRow[];
  pools: PoolRow[];
  machines: MachineRow[];
  policies: StatusRow[];
}

export function listProblems(
  { clusters, providers, shims, pools, machines, policies }: Rows,
  nowMs: number,
): Problem[] {
  const isNotAvailable = ({ phase }: StatusRow): boolean => phase !== "Available";
  return [
    ...clusters.flatMap(listClusterProblems),
    ...providers.filter(isNotAvailable).map((row) => toProblem("provider", row)),
    ...shims.map((row) => toProblem("shim", row)),
    ...pools.filter(isNotAvailable).map((row) => toProblem("pool", row, row.tenant)),
    ...machines
      .filter((row) => isUnhealthy(row, nowMs))
      .map((row) => toProblem("machine", { ...row, since: row.stageSince }, row.namespace)),
    ...policies.filter(isNotAvailable).map((row) => toProblem("policy", row)),
  ];
}

/** An outage is one problem of a pool or a provider, and not one for each of its machines. */
function isUnhealthy({ stage, stageSince = "", reason = "" }: MachineRow, nowMs: number): boolean {
  if (DRAIN_REASONS.includes(reason)) return nowMs - Date.parse(stageSince) > DRAIN_GRACE_MS;
  return stage === "Failed" || stage === "NotReady" || MACHINE_REASONS.includes(reason);
}

function listClusterProblems({ namespace, name, phase, message, problems }: ClusterRow): Problem[] {
  const subject = { kind: "cluster", name: `${namespace}/${name}` } as const;
  return [
    ...(phase === "Available" ? [] : [{ ...subject, reason: "NotReady", message }]),
    ...problems.map((problem) => ({ ...subject, reason: "NeedsAttention", message: problem })),
  ];
}

function toProblem(kind: Problem["kind"], row: StatusRow, scope?: string): Problem {
  const { name, phase, reason = phase, message, since, fix } = row;
  return { kind, name: scope ? `${scope}/${name}` : name, reason, message, since, fix };
}
