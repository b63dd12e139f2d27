import { CAPACITY_TYPE_LABEL, computeDigest, NodeLabel, type Requirement, RESERVATION_LABEL } from "@nodeyard/types";
import type { InstanceType } from "../bridge/protocol.ts";
import { buildCapacityLabels, ON_DEMAND } from "../workarounds/capacity-reservations.ts";
import type { CapacityLookup, OfferingCapacity } from "./capacity.ts";
import type { MachineType } from "./machine-type.ts";
import { DEPRECATED_LABELS, listLabelKeys } from "./properties.ts";
import type { PoolInstanceTypes } from "./resolver.ts";
import { computeOverhead } from "./size.ts";

/** Stands for "unlimited" where Karpenter needs a count. */
const UNLIMITED_COUNT = 100_000;

/** A type that is silent about a label would match any value of it. */
function buildRequirement(key: string, values: string[] | undefined): Requirement {
  return values ? { key, operator: "In", values } : { key, operator: "DoesNotExist" };
}

/** The stock as Karpenter sees it. `labelKeys` are those that a type must have or deny. */
export function buildInstanceTypes(
  { pool, types }: PoolInstanceTypes,
  getCapacity: CapacityLookup,
  labelKeys: string[],
): InstanceType[] {
  const getReservationId = (type: MachineType): string | undefined =>
    buildCapacityLabels(pool, type)[RESERVATION_LABEL];
  // Karpenter takes the lowest count among the offerings of a reservation, so they all get the highest.
  const counts = new Map<string | undefined, number>();
  for (const type of types) {
    const most = Math.max(
      counts.get(getReservationId(type)) ?? 0,
      ...type.zones.map((zone) => getCapacity(type, zone).count),
    );
    counts.set(getReservationId(type), Math.min(most, UNLIMITED_COUNT));
  }

  return types.map((type) => {
    const id = getReservationId(type);
    const zoneChoice = type.choices.find(({ keys }) => keys.includes(NodeLabel.zone));
    const zoneKeys = new Set([NodeLabel.zone, ...(zoneChoice ? listLabelKeys(zoneChoice) : [])]);
    const offering = (
      zone: string,
      reservation: string | undefined,
      available: boolean,
    ): InstanceType["offerings"][number] => ({
      requirements: [
        ...[...zoneKeys].map((key) => buildRequirement(key, [zone])),
        buildRequirement(CAPACITY_TYPE_LABEL, [reservation ? "reserved" : ON_DEMAND[CAPACITY_TYPE_LABEL]]),
        buildRequirement(RESERVATION_LABEL, reservation ? [reservation] : undefined),
      ],
      price: type.cost,
      available,
      reservationCapacity: reservation ? counts.get(id) : undefined,
    });
    // To Karpenter, a full reservation is available with a count of zero, and an unavailable one is broken.
    const isReservable = ({ count, isHealthy: isSound }: OfferingCapacity): boolean =>
      count > 0 || (isSound && counts.get(id) === 0);
    const offerings = type.zones.flatMap((zone) =>
      id
        ? // Without the second, nodes from before deleteFirst was set would count as drifted.
          [offering(zone, id, isReservable(getCapacity(type, zone))), offering(zone, undefined, false)]
        : [offering(zone, undefined, getCapacity(type, zone).count > 0)],
    );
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

/** Karpenter disrupts no node of a NodePool without types. These can never be launched, and name no zone to spread pods over. */
export function buildUnavailableTypes(names: string[]): InstanceType[] {
  const requirements = [buildRequirement(CAPACITY_TYPE_LABEL, [ON_DEMAND[CAPACITY_TYPE_LABEL]])];
  const offerings = [{ requirements, price: 0, available: false }];
  return names.map((name) => ({ name, requirements: [], capacity: {}, overhead: {}, offerings }));
}

/** Names each state of a stock, so that 600 types are not sent again for every pass of Karpenter's. */
export function computeRevision(
  { id, pool, types }: PoolInstanceTypes,
  getCapacity: CapacityLookup,
  labelKeys: string[],
): string {
  const mark = ({ count, isHealthy: isSound }: OfferingCapacity): string =>
    pool.deleteFirst ? `${count}${+isSound}` : String(+(count > 0));
  const marks = types.flatMap((type) => type.zones.map((zone) => mark(getCapacity(type, zone))));
  return computeDigest([id, labelKeys, marks.join()]);
}
