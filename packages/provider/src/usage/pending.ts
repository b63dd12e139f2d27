import type { UsageGap, UsageTenant } from "@nodeyard/types";
import type { RecordUpdate } from "./record-sync.ts";
import { addGap, type Sighting } from "./sightings.ts";

/** A running machine is observed every minute. */
const FRESH_SECONDS = 120;
/** While a record cannot be written. It is more than a ledger has machines. */
const MAX_SIGHTINGS = 10_000;

type Batch = Pick<RecordUpdate, "tenant" | "sightings" | "gaps" | "revision">;

export function isFresh(sighting: Sighting | undefined, now: number): boolean {
  return sighting !== undefined && now - sighting.end <= FRESH_SECONDS;
}

/** What a leader has seen of one tenant's machines, and which of that is not written yet. */
export class PendingUsage {
  private readonly sightings = new Map<string, Sighting>();
  private readonly unsaved = new Set<string>();
  private gaps: UsageGap[] = [];
  private revision: number | undefined;
  private waitingSince: number | undefined;

  constructor(private readonly tenant: UsageTenant) {}

  /** Whether it must be written. That a machine still runs can wait for the next write. */
  add(seen: Sighting): boolean {
    const known = this.sightings.get(seen.id);
    if (known?.state === "Gone" && seen.state === "Gone") return false;
    if (!known && this.sightings.size >= MAX_SIGHTINGS) {
      this.gaps = addGap(this.gaps, { from: seen.start, to: seen.end, reason: "NotWritten" });
      return false;
    }
    const first = known ?? seen;
    const end = Math.max(known?.end ?? 0, seen.end);
    const merged = {
      ...seen,
      start: first.start,
      isStartUnknown: first.isStartUnknown,
      end,
      cost: known?.cost ?? seen.cost,
    };
    this.sightings.set(seen.id, merged);
    const isNews = !known || !isSameFacts(known, merged);
    if (isNews) this.unsaved.add(seen.id);
    return isNews;
  }

  find(id: string): Sighting | undefined {
    return this.sightings.get(id);
  }

  isFresh(id: string, now: number): boolean {
    return isFresh(this.sightings.get(id), now);
  }

  isSaved(id: string): boolean {
    return !this.unsaved.has(id);
  }

  hasUnsaved(): boolean {
    return this.unsaved.size > 0;
  }

  isEmpty(): boolean {
    return this.sightings.size === 0;
  }

  /** For how many milliseconds someone has been waiting for a write. */
  startWaiting(): number {
    return performance.now() - (this.waitingSince ??= performance.now());
  }

  /** An end is written once: by the next write, its machine may be in the totals. */
  takeBatch(): Batch {
    const sightings = [...this.sightings.values()].filter(({ id, state }) => state !== "Gone" || this.unsaved.has(id));
    return { tenant: this.tenant, sightings, gaps: this.gaps, revision: this.revision };
  }

  /** Sightings that arrived during the write stay unsaved. */
  finishBatch(batch: Batch, revision: number | undefined, isKept: (id: string) => boolean): void {
    this.revision = revision;
    this.waitingSince = undefined;
    this.gaps = this.gaps.filter((gap) => !batch.gaps.includes(gap));
    for (const written of batch.sightings)
      if (isSameFacts(written, this.sightings.get(written.id) ?? written)) this.unsaved.delete(written.id);
    for (const id of this.sightings.keys()) if (this.isSaved(id) && !isKept(id)) this.sightings.delete(id);
  }
}

function isSameFacts(a: Sighting, b: Sighting): boolean {
  return a.state === b.state && a.cost === b.cost;
}
