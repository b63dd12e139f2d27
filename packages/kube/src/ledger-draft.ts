import type { ConfigMap } from "@nodeyard/types";
import type { Reservation } from "./reservations.ts";

export type Entry = [id: string, reservation: Reservation];

/** The API server counts only the values. The keys count here too, so that etcd's limit on a request holds as well. */
const MAX_BYTES = 2 ** 20;

/** The next version of a ledger. It never grows past what a ConfigMap holds. */
export class LedgerDraft {
  /** What counts against the limits. It has more than `data` only when restored entries did not fit. */
  readonly entries = new Map<string, Reservation>();
  readonly data: Map<string, string>;
  isChanged = false;
  hasGrown = false;
  private bytes = 0;

  constructor(stored: ConfigMap | undefined) {
    this.data = new Map(Object.entries(stored?.data ?? {}));
    for (const [id, text] of this.data) {
      this.entries.set(id, JSON.parse(text) as Reservation);
      this.bytes += measureEntry(id, text);
    }
  }

  /** False if it does not fit. */
  add(id: string, reservation: Reservation): boolean {
    const text = JSON.stringify(reservation);
    const growth = measureEntry(id, text) - measureEntry(id, this.data.get(id));
    if (growth > 0 && this.bytes + growth > MAX_BYTES) return false;
    this.entries.set(id, reservation);
    this.data.set(id, text);
    this.bytes += growth;
    this.isChanged = true;
    this.hasGrown ||= growth > 0;
    return true;
  }

  remove(id: string): void {
    this.bytes -= measureEntry(id, this.data.get(id));
    this.entries.delete(id);
    if (this.data.delete(id)) this.isChanged = true;
  }

  /** Adds those that are missing. False if some did not fit. */
  restore(entries: Iterable<Entry>): boolean {
    for (const [id, reservation] of entries) {
      if (!this.entries.has(id) && !this.add(id, reservation)) this.entries.set(id, reservation);
    }
    return this.entries.size === this.data.size;
  }
}

function measureEntry(id: string, text: string | undefined): number {
  return text === undefined ? 0 : id.length + Buffer.byteLength(text);
}
