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
import type { MachineType } from "./machine-type.ts";
import type { RestingOfferings } from "./resting.ts";

export interface Room {
  count: number;
  /** Nothing is broken: when the count is zero, giving back a machine makes room. */
  isSound: boolean;
  /** Why the count is zero, in words for the tenant. */
  cause?: string;
}

export type Rooms = (type: MachineType, zone: string) => Room;

const usages = new WeakMap<ConfigMap, Map<string, ResourceList>>();

/** Added up once for each version of the ledger. */
export function usageIn(ledger: ConfigMap, poolName: string): ResourceList {
  const ofLedger = usages.get(ledger) ?? new Map<string, ResourceList>();
  const usage = ofLedger.get(poolName) ?? sumUsage(readReservations(ledger).values(), poolName);
  usages.set(ledger, ofLedger.set(poolName, usage));
  return usage;
}

export function roomsIn(pool: Pool, usage: ResourceList, resting: Pick<RestingOfferings, "reasonOf">): Rooms {
  const left = subtractResources(pool.limits, usage);
  const limits = Object.keys(left).map((name) => ({ name, left: getAmount(left, name) }));
  return (type, zone) => {
    if (type.available === 0 && !type.full)
      return { count: 0, isSound: false, cause: wordOf(type.reason, "Unavailable") };
    const rest = resting.reasonOf({ provider: pool.provider, type: type.name, zone });
    if (rest) return { count: 0, isSound: false, cause: rest };

    const counts = limits.map((limit) => {
      const each = getAmount(type.charge, limit.name);
      return each === 0n ? Infinity : Number(limit.left / each);
    });
    const count = Math.min(type.available ?? Infinity, ...counts);
    if (count > 0) return { count, isSound: true };
    const limit = limits[counts.indexOf(0)]?.name;
    const cause = limit ? limitReached(limit) : wordOf(type.reason, "NoCapacity");
    return { count, isSound: !findExceededLimit(type.charge, pool.limits), cause };
  };
}

/** While its provider is silent, nothing shows that a machine that is given back would be built again. */
export function withoutEvidence(rooms: Rooms): Rooms {
  return (type, zone) => {
    const room = rooms(type, zone);
    return room.count === 0 && room.isSound ? { count: 0, isSound: false, cause: "ProviderNotResponding" } : room;
  };
}

/** A provider's reason is one word. Anything longer may name a host. */
export function wordOf(reason: string | undefined, fallback: string): string {
  return reason && /^[A-Za-z]{1,64}$/.test(reason) ? reason : fallback;
}

export function describeCauses(causes: Iterable<[typeName: string, cause: string]>): string {
  return [...causes]
    .slice(0, 5)
    .map(([name, cause]) => `${name}: ${cause}`)
    .join("; ");
}
