// A dynamic pool with deleteFirst is offered as capacity reservations, whose counts are the capacity that it has left.
//
// Upstream: `SimulateSchedulingWithReservedFallback` in controllers/disruption/helpers.go lets a dynamic node be deleted
//   before its replacement exists only if it holds a slot of a full reservation.
// Test: e2e/auto-nodes/day-two.test.ts, "upgrades the only GPU machine by deleting it first".
import type { CapacityLookup, MachineType, OfferingCapacity, PoolInstanceTypes } from "@nodeyard/auto-nodes/pools";
import type { Pool } from "@nodeyard/config/karpenter-shim";
import {
  CAPACITY_TYPE_LABEL,
  type CapacityType,
  computeDigest,
  fits,
  getDevices,
  RESERVATION_LABEL,
  type ResourceList,
} from "@nodeyard/types";

export interface CapacityLabels {
  [CAPACITY_TYPE_LABEL]: string;
  [RESERVATION_LABEL]?: string;
}

/** Means "unlimited" where Karpenter needs a count. */
const UNLIMITED_COUNT = 100_000;

/** Unlimited types share the pool's reservation, so that a node of one can be deleted for a node of another. */
export function getReservationId(pool: Pool, type: MachineType | undefined): string | undefined {
  if (!pool.deleteFirst || pool.quantity !== undefined) return undefined;
  if (type?.available === undefined) return pool.name;
  return `${pool.name.slice(0, 40)}.${computeDigest([pool.name, type.name])}`;
}

/** `capacityType` is the machine's own, because its type's may have changed since. */
export function buildCapacityLabels(
  pool: Pool,
  type: MachineType | undefined,
  capacityType: CapacityType = "on-demand",
): CapacityLabels {
  const id = capacityType === "spot" ? undefined : getReservationId(pool, type);
  return id ? { [CAPACITY_TYPE_LABEL]: "reserved", [RESERVATION_LABEL]: id } : { [CAPACITY_TYPE_LABEL]: capacityType };
}

/** The type with the capacity type that its nodes show, for the pool's report. */
export function withShownCapacityType(pool: Pool, type: MachineType): MachineType {
  const shown = buildCapacityLabels(pool, type, type.capacityType)[CAPACITY_TYPE_LABEL];
  return { ...type, labels: new Map(type.labels).set(CAPACITY_TYPE_LABEL, [shown]) };
}

/** By reservation ID. Karpenter takes the lowest count among a reservation's offerings, so they all get the highest. */
export function countReservations(
  { pool, types }: PoolInstanceTypes,
  getCapacity: CapacityLookup,
): Map<string, number> {
  const counts = new Map<string, number>();
  for (const type of types) {
    const id = getReservationId(pool, type);
    if (!id) continue;
    const highest = Math.max(counts.get(id) ?? 0, ...type.zones.map((zone) => getCapacity(type, zone).count));
    counts.set(id, Math.min(highest, UNLIMITED_COUNT));
  }
  return counts;
}

/** To Karpenter, a full reservation is available with a count of zero, and an unavailable one is broken. */
export function isReservable({ count, isHealthy }: OfferingCapacity, reservationCount: number | undefined): boolean {
  return count > 0 || (isHealthy && reservationCount === 0);
}

/** A node whose type has left the pool holds a slot of the type that would replace it, if only the pool limits that. */
export function findReplacementType({ types }: PoolInstanceTypes, size: ResourceList): MachineType | undefined {
  return types.find(({ available, capacity }) => available !== 0 && fits(getDevices(size), capacity));
}
