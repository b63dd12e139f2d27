// Converts a pool's types to Karpenter's instance types and offerings.
import {
  type CapacityLookup,
  computeOverhead,
  DEPRECATED_LABELS,
  listLabelKeys,
  type OfferingCapacity,
  type PoolInstanceTypes,
} from "@nodeyard/auto-nodes/pools";
import {
  CAPACITY_TYPE_LABEL,
  computeDigest,
  isSpot,
  NodeLabel,
  type Requirement,
  RESERVATION_LABEL,
} from "@nodeyard/types";
import type { InstanceType } from "../bridge/protocol.ts";
import { countReservations, getReservationId, isReservable } from "../workarounds/capacity-reservations.ts";

type Offering = InstanceType["offerings"][number];

/** Karpenter replaces a node only by a cheaper one, and a pool must move back to a spot type of the same cost too. */
const SPOT_PREFERENCE = 0.999_999;

/** `labelKeys` are those that a type must have or deny. */
export function buildInstanceTypes(
  poolTypes: PoolInstanceTypes,
  getCapacity: CapacityLookup,
  labelKeys: string[],
): InstanceType[] {
  const counts = countReservations(poolTypes, getCapacity);
  return poolTypes.types.map((type) => {
    const id = getReservationId(poolTypes.pool, type);
    const zoneChoice = type.choices.find(({ keys }) => keys.includes(NodeLabel.zone));
    const zoneKeys = new Set([NodeLabel.zone, ...(zoneChoice ? listLabelKeys(zoneChoice) : [])]);
    const buildOffering = (zone: string, capacityType: string, available: boolean, reservation?: string): Offering => ({
      requirements: [
        ...[...zoneKeys].map((key) => buildRequirement(key, [zone])),
        buildRequirement(CAPACITY_TYPE_LABEL, [capacityType]),
        buildRequirement(RESERVATION_LABEL, reservation ? [reservation] : undefined),
      ],
      price: isSpot(type) ? type.cost * SPOT_PREFERENCE : type.cost,
      available,
      reservationCapacity: reservation ? counts.get(reservation) : undefined,
    });
    const offerings = type.zones.flatMap((zone) => {
      const capacity = getCapacity(type, zone);
      const offering = id
        ? buildOffering(zone, "reserved", isReservable(capacity, counts.get(id)), id)
        : buildOffering(zone, type.capacityType, capacity.count > 0);
      // Without the second, nodes that were launched as on-demand would count as drifted.
      return id || type.isSpotByProperty ? [offering, buildOffering(zone, "on-demand", false)] : [offering];
    });
    const labels = new Map(type.labels);
    if (id) labels.set(CAPACITY_TYPE_LABEL, ["reserved", "on-demand"]).set(RESERVATION_LABEL, [id]);
    const keys = [...new Set([...labelKeys, ...labels.keys()])].filter((key) => !DEPRECATED_LABELS.has(key));
    return {
      name: type.name,
      capacity: type.capacity,
      overhead: computeOverhead(type),
      requirements: keys.map((key) => buildRequirement(key, labels.get(key))),
      offerings,
    };
  });
}

/** Changes whenever `buildInstanceTypes` would, so that 600 types are not sent again for every pass of Karpenter's. */
export function computeRevision(
  { id, pool, types }: PoolInstanceTypes,
  getCapacity: CapacityLookup,
  labelKeys: string[],
): string {
  const formatCapacity = ({ count, isHealthy }: OfferingCapacity): string =>
    pool.deleteFirst ? `${count}${+isHealthy}` : String(+(count > 0));
  const capacities = types.flatMap((type) => type.zones.map((zone) => formatCapacity(getCapacity(type, zone))));
  return computeDigest([id, labelKeys, capacities.join()]);
}

/** A type with no requirement on a label would match any value of it. */
function buildRequirement(key: string, values: string[] | undefined): Requirement {
  return values ? { key, operator: "In", values } : { key, operator: "DoesNotExist" };
}
