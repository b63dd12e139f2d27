// How what a provider has seen of machines changes a record. Applying a sighting again changes nothing.
import type { UsageGap, UsageMachine, UsageRecord } from "@nodeyard/types";

/** A machine existed at `end`, and is Running or has Gone since. */
export interface Sighting extends UsageMachine {
  /** It had no claim, so `start` is only when it was first seen. */
  isStartUnknown?: boolean;
  /** It went while nobody looked, between `end` and this. */
  missedUntil?: number;
}

/** Machines are kept by their ID, so each counts once however often it is seen, and by however many leaders. */
export function applySightings(record: UsageRecord, sightings: Iterable<Sighting>): UsageRecord {
  const machines = new Map(record.machines.map((machine) => [machine.id, machine]));
  let { gaps } = record;
  for (const seen of sightings) {
    const { id, missedUntil } = seen;
    const known = machines.get(id);
    if (!isNews(seen, known)) continue;

    const isEndGap = ({ machine, reason }: UsageGap): boolean => machine === id && reason === "EndUnknown";
    // It was seen to go, and a restore has brought it back. The time in between is not billed.
    const isBack = known?.state === "Gone" && !gaps.some(isEndGap);
    if (isBack) machines.set(`${id}@${known.end}`, { ...known, id: `${id}@${known.end}` });
    // The totals have no IDs. Whatever lies before their end may be in them already.
    const start = isBack ? seen.end : (known?.start ?? Math.max(seen.start, record.totalsUntil));
    const end = Math.max(start, known?.end ?? 0, seen.end);
    const { pool, provider, type } = known ?? seen;
    machines.set(id, { id, pool, provider, type, cost: known?.cost ?? seen.cost, start, end, state: seen.state });

    const from = seen.isStartUnknown ? record.updated : seen.start;
    gaps = known ? gaps.filter((gap) => !isEndGap(gap)) : addGap(gaps, { from, to: start, reason: "StartUnknown" });
    gaps = addGap(gaps, { from: end, to: missedUntil ?? end, reason: "EndUnknown", machine: id });
  }
  return { ...record, machines: [...machines.values()], gaps };
}

function isNews(seen: Sighting, known: UsageMachine | undefined): boolean {
  if (known) return known.state !== "Gone" || (seen.state === "Running" && seen.end > known.end);
  // A ledger has entries for machines that were never built.
  return !(seen.isStartUnknown && seen.missedUntil !== undefined && seen.end <= seen.start);
}

/** Stops the hours of machines that nothing accounts for, as in a restored record, at when they last existed. */
export function markMissing(record: UsageRecord, exists: (id: string) => boolean, now: number): UsageRecord {
  let { gaps } = record;
  const machines = record.machines.map((machine): UsageMachine => {
    if (machine.state !== "Running" || exists(machine.id)) return machine;
    gaps = addGap(gaps, { from: machine.end, to: now, reason: "EndUnknown", machine: machine.id });
    return { ...machine, state: "Missing" };
  });
  return { ...record, machines, gaps };
}

const MAX_GAPS = 50;

/** Past the limit the two oldest become one, so a gap is never forgotten. */
export function addGap(gaps: UsageGap[], gap: UsageGap): UsageGap[] {
  if (gap.to <= gap.from) return gaps;
  const [first, second, ...rest] = gaps;
  if (gaps.length < MAX_GAPS || !first || !second) return [...gaps, gap];
  const merged = { from: Math.min(first.from, second.from), to: Math.max(first.to, second.to), reason: first.reason };
  return [merged, ...rest, gap];
}
