// How many more machines of a type a pool could have. It only advises Karpenter: the ledger decides.
import type { Pool } from "@nodeyard/config/karpenter-shim";
import { findExceededLimit, getAmount, isBrokenType, type ResourceList, subtractResources } from "@nodeyard/types";
import type { MachineType } from "./machine-type.ts";
import { sanitizeReason, type UnavailableCause } from "./unavailable-cause.ts";

export interface OfferingCapacity {
  count: number;
  /** Nothing is broken: when the count is zero, deleting a machine frees capacity. */
  isHealthy: boolean;
  /** Why the count is zero. */
  cause?: UnavailableCause;
}

export type CapacityLookup = (type: MachineType, zone: string) => OfferingCapacity;

/** `full`: deleting a machine would free capacity for another. `unavailable`: not even that would. */
export type CapacityState = "available" | "full" | "unavailable";

export function buildUnhealthyCapacity(reason: string): OfferingCapacity {
  return { count: 0, isHealthy: false, cause: { reason } };
}

export function createCapacityLookup(
  pool: Pool,
  usage: ResourceList,
  backoffs: { getReason(offering: { provider: string; type: string; zone: string }): string | undefined },
): CapacityLookup {
  const remaining = subtractResources(pool.limits, usage);
  const limits = Object.keys(remaining).map((name) => ({ name, remaining: getAmount(remaining, name) }));
  return (type, zone) => {
    if (isBrokenType(type)) return buildUnhealthyCapacity(sanitizeReason(type.reason, "Unavailable"));
    const backoffReason = backoffs.getReason({ provider: pool.provider, type: type.name, zone });
    if (backoffReason) return buildUnhealthyCapacity(backoffReason);

    const counts = limits.map((limit) => {
      const perMachine = getAmount(type.charge, limit.name);
      return perMachine === 0n ? Infinity : Number(limit.remaining / perMachine);
    });
    const count = Math.min(type.available ?? Infinity, ...counts);
    if (count > 0) return { count, isHealthy: true };
    const limit = limits[counts.indexOf(0)]?.name;
    const cause = limit ? { limit } : { reason: sanitizeReason(type.reason, "NoCapacity") };
    return { count, isHealthy: !findExceededLimit(type.charge, pool.limits), cause };
  };
}

/** Without a heartbeat of its provider, nothing shows that a deleted machine would be built again. */
export function withSilentProvider(getCapacity: CapacityLookup): CapacityLookup {
  return (type, zone) => {
    const capacity = getCapacity(type, zone);
    return capacity.count === 0 && capacity.isHealthy ? buildUnhealthyCapacity("ProviderNotResponding") : capacity;
  };
}

export function getCapacityState(types: MachineType[], getCapacity: CapacityLookup): CapacityState {
  const offerings = types.flatMap((type) => type.zones.map((zone) => getCapacity(type, zone)));
  if (offerings.some(({ count }) => count > 0)) return "available";
  return offerings.some(({ isHealthy }) => isHealthy) ? "full" : "unavailable";
}
