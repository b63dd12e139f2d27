// What becomes of one machine.
import { getAnnotation, type MachineType } from "@nodeyard/auto-nodes/pools";
import {
  findTypeCost,
  fits,
  getChargedResources,
  getClaimCost,
  getDevices,
  isSpot,
  type MachineClaim,
} from "@nodeyard/types";
import { addSomeCosts, toCost } from "./cost.ts";
import { type Drift, predictDrift } from "./drift.ts";
import type { Launches } from "./launches.ts";
import { describeBlocker, describeDrift, describeReason } from "./messages.ts";
import type { MachinePlan } from "./plan.ts";
import type { ConfiguredPool, Providers } from "./pool-change.ts";

export interface PlanContext {
  providers: Providers;
  launches: Launches;
  /** Whether the tenant's shim keeps the host's objects up to date. */
  isCurrent: boolean;
}

export function keepMachine(claim: MachineClaim, { before, after }: Providers): MachinePlan {
  const { providerRef, typeRef } = claim.spec;
  const now = getClaimCost(claim, before.get(providerRef));
  return {
    name: claim.metadata.name,
    type: typeRef,
    action: "keep",
    currentDrift: getAnnotation(claim, "drift") || undefined,
    cost: { before: toCost(now), after: toCost(getClaimCost(claim, after.get(providerRef)?.provider) ?? now) },
  };
}

export function removeMachine(
  claim: MachineClaim,
  reason: "PoolRemoved" | "QuantityLowered" | "SpareLowered",
  providers: Providers,
): MachinePlan {
  const kept = keepMachine(claim, providers);
  return { ...kept, action: "remove", ...describeReason(reason), cost: { ...kept.cost, after: toCost(0) } };
}

export function planMachine(claim: MachineClaim, change: ConfiguredPool, context: PlanContext): MachinePlan {
  const { providers, launches, isCurrent } = context;
  const { pool } = change;
  const kept = keepMachine(claim, providers);
  const predicted = predictDrift(claim, change.drift);
  const drift: Drift =
    predicted.action === "keep" && !isCurrent ? { action: "unknown", reason: "NotCurrent" } : predicted;
  if (drift.action === "keep") return kept.currentDrift ? { ...kept, ...describeReason("DriftEnds") } : kept;

  const candidates = listReplacementTypes(claim, change);
  const launch = drift.action === "replace" ? launches.replace(pool, candidates, claim) : undefined;
  const type = launch ? launch.type : candidates[0];
  const price = type ? toCost(findTypeCost(providers.after.get(pool.provider)?.provider, type.name)) : kept.cost.after;
  return {
    ...kept,
    action: drift.action,
    ...describeDrift(drift),
    newType: type?.name,
    blockedBy: launch && describeBlocker(launch, true),
    cost: { ...kept.cost, after: launch ? price : addSomeCosts([kept.cost.after, price], 1) },
  };
}

/**
 * A static pool gets its cheapest type. In a dynamic one the pods decide, and the host does not show them. They are
 * taken to need the machine that they have: the same type, else the cheapest that is as large, else the largest. A spot type
 * that is as large comes before an on-demand machine's own, unless it costs more.
 */
export function listReplacementTypes(claim: MachineClaim, { pool, drift }: ConfiguredPool): MachineType[] {
  const types = drift.poolTypes?.types ?? [];
  if (pool.quantity !== undefined && !getAnnotation(claim, "ownNodePool")) return types;
  const size = getChargedResources(claim);
  const devices = getDevices(size);
  const usable = types.filter(({ capacity }) => fits(devices, capacity));
  const same = usable.filter(({ name }) => name === claim.spec.typeRef);
  const asLarge = usable.filter(({ charge }) => fits(size, charge));
  const cost = same[0]?.cost ?? 0;
  const spot = isSpot(claim.spec) ? [] : asLarge.filter((type) => isSpot(type) && type.cost <= cost);
  return [...new Set([...spot, ...same, ...asLarge, ...usable.toReversed()])];
}
