import {
  getChargedResources,
  getClaimCost,
  isRefused,
  type MachineClaim,
  type NodeProvider,
  type PoolReport,
  quoteShell,
  type ResourceList,
  sumCosts,
  sumResources,
} from "@nodeyard/types";
import { findPoolOutage, findShimOutage, type HostState } from "../outages.ts";
import type { ReportedPool } from "../pool-reports.ts";
import { applyOutage, type StatusRow } from "./rows.ts";

export interface CostSum {
  cost: number;
  /** The machines that `cost` leaves out, because their cost is not known. */
  unpriced: number;
}

export interface PoolRow
  extends
    StatusRow,
    CostSum,
    Pick<PoolReport, "tenant" | "provider" | "quantity" | "limits" | "lastFailure" | "backoffs" | "spare"> {
  machines: number;
  used: ResourceList;
}

export function buildPoolRow(pool: ReportedPool, allClaims: MachineClaim[], host: HostState): PoolRow {
  const { tenant, name, provider, claimNamespace, quantity, limits, phase, reason, message, since, lastFailure } = pool;
  // A report that cannot be read names no namespace.
  const claims = allClaims.filter(
    (claim) =>
      claim.spec.tenant === tenant &&
      claim.spec.pool === name &&
      [claim.metadata.namespace, ""].includes(claimNamespace) &&
      !isRefused(claim),
  );
  const outage = findPoolOutage(pool, host);
  const row: PoolRow = {
    tenant,
    name,
    provider,
    phase,
    reason,
    message,
    since,
    quantity,
    limits,
    lastFailure,
    spare: outage ? undefined : pool.spare,
    ...sumClaimCosts(claims, host.providers),
    fix: reason === "MachinesFailing" ? `See why: nodeyard logs ${quoteShell(lastFailure?.claim ?? "")}` : undefined,
    machines: claims.length,
    used: sumResources(claims.map(readUsage)),
    backoffs: pool.backoffs?.filter(({ until }) => Date.parse(until) > host.nowMs) ?? [],
  };
  if (outage) return applyOutage(row, outage, findShimOutage(pool.shim, host.nowMs) ? "Unknown" : "Failed");

  // Its shim goes on offering the last node types of a provider that cannot read its infrastructure.
  const { status } = host.providers.find(({ metadata }) => metadata.name === provider) ?? {};
  if (status?.phase !== "Failed" || phase === "Failed") return row;
  const cause = `Its NodeProvider ${provider} has failed: ${status.message}`;
  return { ...row, phase: "Failed", reason: "ProviderFailed", message: cause, since: undefined, fix: undefined };
}

export function findClaimCost(claim: MachineClaim, providers: NodeProvider[]): number | undefined {
  return getClaimCost(
    claim,
    providers.find(({ metadata }) => metadata.name === claim.spec.providerRef),
  );
}

export function sumClaimCosts(claims: MachineClaim[], providers: NodeProvider[]): CostSum {
  const costs = claims.map((claim) => findClaimCost(claim, providers));
  return { cost: sumCosts(costs), unpriced: costs.filter((cost) => cost === undefined).length };
}

/** One annotation that was edited by hand must not hide the rest of the host. */
function readUsage(claim: MachineClaim): ResourceList {
  try {
    return sumResources([getChargedResources(claim)]);
  } catch {
    return { nodes: 1 };
  }
}
