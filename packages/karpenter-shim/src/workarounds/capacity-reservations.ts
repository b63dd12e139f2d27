// Karpenter deletes a node before its replacement exists only if the node holds a slot of a full reservation. So a
// dynamic pool with deleteFirst is offered as reservations, whose counts are the room that it has left.
import type { Pool } from "@nodeyard/config/karpenter-shim";
import {
  CAPACITY_TYPE_LABEL,
  computeDigest,
  fits,
  getDevices,
  RESERVATION_LABEL,
  type ResourceList,
} from "@nodeyard/types";
import type { MachineType } from "../instance-types/machine-type.ts";
import type { PoolInstanceTypes } from "../instance-types/resolver.ts";

export interface CapacityLabels {
  [CAPACITY_TYPE_LABEL]: string;
  [RESERVATION_LABEL]?: string;
}

export const ON_DEMAND: CapacityLabels = { [CAPACITY_TYPE_LABEL]: "on-demand" };

/** Unlimited types share the pool's reservation, so that a node of one can make room for a node of another. */
export function buildCapacityLabels(pool: Pool, type: MachineType | undefined): CapacityLabels {
  if (!pool.deleteFirst || pool.quantity !== undefined) return ON_DEMAND;
  const id =
    type?.available === undefined ? pool.name : `${pool.name.slice(0, 40)}.${computeDigest([pool.name, type.name])}`;
  return { [CAPACITY_TYPE_LABEL]: "reserved", [RESERVATION_LABEL]: id };
}

/** A node whose type has left the pool holds a slot of the type that would replace it, if the pool is all that limits that. */
export function findReplacementType({ types }: PoolInstanceTypes, size: ResourceList): MachineType | undefined {
  return types.find(({ available, capacity }) => available !== 0 && fits(getDevices(size), capacity));
}
