import { type ConfigMap, type ResourceList, sumResources } from "@nodeyard/types";

/** Capacity that one machine takes from one account, such as a pool or a node type. */
export interface Reservation<Note = unknown> {
  account: string;
  resources: ResourceList;
  /** Whatever its owner needs to clean up after the machine. */
  note?: Note;
}

export function readReservations(ledger: ConfigMap | undefined): Map<string, Reservation> {
  return new Map(Object.entries(ledger?.data ?? {}).map(([id, entry]) => [id, JSON.parse(entry) as Reservation]));
}

export function sumUsage(reservations: Iterable<Reservation>, account: string): ResourceList {
  return sumResources([...reservations].filter((entry) => entry.account === account).map((entry) => entry.resources));
}
