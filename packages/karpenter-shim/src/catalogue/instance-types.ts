import { CAPACITY_TYPE_LABEL, computeDigest, NodeLabel, type Requirement, RESERVATION_LABEL } from "@nodeyard/types";
import type { InstanceType } from "../bridge/protocol.ts";
import type { Stock } from "./catalogue.ts";
import type { MachineType } from "./machine-type.ts";
import { DEPRECATED_LABELS, labelKeysOf } from "./properties.ts";
import { capacityLabelsOf, ON_DEMAND } from "./reservations.ts";
import type { Room, Rooms } from "./room.ts";
import { overheadOf } from "./size.ts";

/** Stands for "unlimited" where Karpenter needs a count. */
const PLENTY = 100_000;

/** A type that is silent about a label would match any value of it. */
function requirementOn(key: string, values: string[] | undefined): Requirement {
  return values ? { key, operator: "In", values } : { key, operator: "DoesNotExist" };
}

/** The stock as Karpenter sees it. `labelKeys` are those that a type must have or deny. */
export function instanceTypesOf({ pool, types }: Stock, rooms: Rooms, labelKeys: string[]): InstanceType[] {
  const idOf = (type: MachineType): string | undefined => capacityLabelsOf(pool, type)[RESERVATION_LABEL];
  // Karpenter takes the lowest count among the offerings of a reservation, so they all get the highest.
  const counts = new Map<string | undefined, number>();
  for (const type of types) {
    const most = Math.max(counts.get(idOf(type)) ?? 0, ...type.zones.map((zone) => rooms(type, zone).count));
    counts.set(idOf(type), Math.min(most, PLENTY));
  }

  return types.map((type) => {
    const id = idOf(type);
    const zoneChoice = type.choices.find(({ keys }) => keys.includes(NodeLabel.zone));
    const zoneKeys = new Set([NodeLabel.zone, ...(zoneChoice ? labelKeysOf(zoneChoice) : [])]);
    const offering = (
      zone: string,
      reservation: string | undefined,
      available: boolean,
    ): InstanceType["offerings"][number] => ({
      requirements: [
        ...[...zoneKeys].map((key) => requirementOn(key, [zone])),
        requirementOn(CAPACITY_TYPE_LABEL, [reservation ? "reserved" : ON_DEMAND[CAPACITY_TYPE_LABEL]]),
        requirementOn(RESERVATION_LABEL, reservation ? [reservation] : undefined),
      ],
      price: type.cost,
      available,
      reservationCapacity: reservation ? counts.get(id) : undefined,
    });
    // To Karpenter, a full reservation is available with a count of zero, and an unavailable one is broken.
    const isReservable = ({ count, isSound }: Room): boolean => count > 0 || (isSound && counts.get(id) === 0);
    const offerings = type.zones.flatMap((zone) =>
      id
        ? // Without the second, nodes from before deleteFirst was set would count as drifted.
          [offering(zone, id, isReservable(rooms(type, zone))), offering(zone, undefined, false)]
        : [offering(zone, undefined, rooms(type, zone).count > 0)],
    );
    const labels = new Map(type.labels);
    if (id) labels.set(CAPACITY_TYPE_LABEL, ["reserved", "on-demand"]).set(RESERVATION_LABEL, [id]);
    const keys = [...new Set([...labelKeys, ...labels.keys()])].filter((key) => !DEPRECATED_LABELS.has(key));
    return {
      name: type.name,
      capacity: type.capacity,
      overhead: overheadOf(type),
      requirements: keys.map((key) => requirementOn(key, labels.get(key))),
      offerings,
    };
  });
}

/** Karpenter disrupts no node of a NodePool without types. These can never be launched, and name no zone to spread pods over. */
export function unavailableTypesOf(names: string[]): InstanceType[] {
  const requirements = [requirementOn(CAPACITY_TYPE_LABEL, [ON_DEMAND[CAPACITY_TYPE_LABEL]])];
  const offerings = [{ requirements, price: 0, available: false }];
  return names.map((name) => ({ name, requirements: [], capacity: {}, overhead: {}, offerings }));
}

/** Names each state of a stock, so that 600 types are not sent again for every pass of Karpenter's. */
export function revisionOf({ id, pool, types }: Stock, rooms: Rooms, labelKeys: string[]): string {
  const mark = ({ count, isSound }: Room): string => (pool.deleteFirst ? `${count}${+isSound}` : String(+(count > 0)));
  const marks = types.flatMap((type) => type.zones.map((zone) => mark(rooms(type, zone))));
  return computeDigest([id, labelKeys, marks.join()]);
}
