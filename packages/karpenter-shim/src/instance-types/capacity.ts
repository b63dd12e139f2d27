// How many more machines of a type a pool could have. It only advises Karpenter: the ledger decides.
import type { Pool } from "@nodeyard/config/karpenter-shim";
import { readReservations, sumUsage } from "@nodeyard/kube";
import {
  type ConfigMap,
  findExceededLimit,
  getAmount,
  limitReached,
  type ResourceList,
  subtractResources,
} from "@nodeyard/types";
import type { OfferingBackoffs } from "./backoff.ts";
import type { MachineType } from "./machine-type.ts";

export interface OfferingCapacity {
  count: number;
  /** Nothing is broken: when the count is zero, giving back a machine makes room. */
  isHealthy: boolean;
  /** Why the count is zero, in words for the tenant. */
  cause?: string;
}

export type CapacityLookup = (type: MachineType, zone: string) => OfferingCapacity;

const usages = new WeakMap<ConfigMap, Map<string, ResourceList>>();

/** Added up once for each version of the ledger. */
export function getPoolUsage(ledger: ConfigMap, poolName: string): ResourceList {
  const ofLedger = usages.get(ledger) ?? new Map<string, ResourceList>();
  const usage = ofLedger.get(poolName) ?? sumUsage(readReservations(ledger).values(), poolName);
  usages.set(ledger, ofLedger.set(poolName, usage));
  return usage;
}

export function createCapacityLookup(
  pool: Pool,
  usage: ResourceList,
  backoffs: Pick<OfferingBackoffs, "getReason">,
): CapacityLookup {
  const left = subtractResources(pool.limits, usage);
  const limits = Object.keys(left).map((name) => ({ name, left: getAmount(left, name) }));
  return (type, zone) => {
    if (type.available === 0 && !type.full)
      return { count: 0, isHealthy: false, cause: sanitizeReason(type.reason, "Unavailable") };
    const backoff = backoffs.getReason({ provider: pool.provider, type: type.name, zone });
    if (backoff) return { count: 0, isHealthy: false, cause: backoff };

    const counts = limits.map((limit) => {
      const each = getAmount(type.charge, limit.name);
      return each === 0n ? Infinity : Number(limit.left / each);
    });
    const count = Math.min(type.available ?? Infinity, ...counts);
    if (count > 0) return { count, isHealthy: true };
    const limit = limits[counts.indexOf(0)]?.name;
    const cause = limit ? limitReached(limit) : sanitizeReason(type.reason, "NoCapacity");
    return { count, isHealthy: !findExceededLimit(type.charge, pool.limits), cause };
  };
}

/** While its provider is silent, nothing shows that a machine that is given back would be built again. */
export function withSilentProvider(getCapacity: CapacityLookup): CapacityLookup {
  return (type, zone) => {
    const capacity = getCapacity(type, zone);
    return capacity.count === 0 && capacity.isHealthy
      ? { count: 0, isHealthy: false, cause: "ProviderNotResponding" }
      : capacity;
  };
}

/** A provider's reason is one word. Anything longer may name a host. */
export function sanitizeReason(reason: string | undefined, fallback: string): string {
  return reason && /^[A-Za-z]{1,64}$/.test(reason) ? reason : fallback;
}

export function formatCauses(causes: Iterable<[typeName: string, cause: string]>): string {
  return [...causes]
    .slice(0, 5)
    .map(([name, cause]) => `${name}: ${cause}`)
    .join("; ");
}
