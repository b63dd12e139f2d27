// Each machine's life, once, from the records and from the claims that no record has yet.
import {
  findTransitionTime,
  getClaimCost,
  getMachineId,
  getUsageNames,
  isUnconfirmed,
  MACHINE_LOST,
  type MachineClaim,
  type TimeRange,
  type UsageRecord,
  type UsageSeries,
  type UsageTenant,
} from "@nodeyard/types";
import type { Sources } from "./sources.ts";

export interface Life extends UsageTenant, UsageSeries, TimeRange {
  cost?: number;
  /** Its record has it running, and nothing else knows of it. It ends when it was last seen. */
  isUnaccounted?: boolean;
}

export function listLives(
  records: UsageRecord[],
  { claims, providers = [], ledgerIds }: Pick<Sources, "claims" | "providers" | "ledgerIds">,
  now: number,
): Life[] {
  const claimsById = new Map(claims?.map((claim) => [getMachineId(claim), claim]));
  const findCost = (claim: MachineClaim | undefined): number | undefined =>
    claim &&
    getClaimCost(
      claim,
      providers.find(({ metadata }) => metadata.name === claim.spec.providerRef),
    );

  const lives = new Map<string, Life>();
  for (const { namespace, tenant, machines } of records) {
    for (const { id, start, end, state, cost, ...series } of machines) {
      const claim = claimsById.get(id);
      const isRunning = state === "Running" && (claim !== undefined || ledgerIds.has(id));
      const isUnaccounted = state === "Running" && !isRunning;
      const life = { namespace, tenant, ...series, from: start, to: isRunning ? now : end, isUnaccounted };
      lives.set(id, mergeLives({ ...life, cost: cost ?? findCost(claim) }, lives.get(id)));
    }
  }

  for (const [id, claim] of claimsById) {
    const start = findTransitionTime(claim, "Provisioned");
    if (lives.has(id) || start === undefined || isUnconfirmed(claim) || claim.status?.reason === MACHINE_LOST) continue;
    lives.set(id, { ...getUsageNames(claim), from: start, to: now, cost: findCost(claim) });
  }
  return [...lives.values()];
}

/** Two records have one machine after a NodeProvider is handed over, or when its tenant was unknown for a while. */
function mergeLives(life: Life, other: Life | undefined): Life {
  if (!other) return life;
  const [earlier, later] = life.from < other.from ? [life, other] : [other, life];
  return {
    ...(earlier.tenant ? earlier : later),
    from: earlier.from,
    to: Math.max(life.to, other.to),
    cost: earlier.cost ?? later.cost,
    isUnaccounted: life.isUnaccounted && other.isUnaccounted,
  };
}
