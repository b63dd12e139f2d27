// Keeps a record within one ConfigMap. It gives up detail, oldest first, and never an hour that is within the retention.
import {
  addAmounts,
  computeAmount,
  getPeriodRange,
  measureOverlap,
  NO_USAGE,
  OTHER_NAME,
  toUnixSeconds,
  type UsageAmount,
  type UsageMachine,
  type UsageRecord,
} from "@nodeyard/types";

type Totals = UsageRecord["totals"];

export const RETENTION_MONTHS = 13;
/** Before the present one. The bills of these months are still being made, so they keep their days. */
const DAILY_MONTHS = 2;
const DAY = 86_400;
/** Of the 1 MiB. The rest is for the gaps. */
const MAX_BYTES = 1000 * 1024;
/** For the machines that are gone: a third for the latest, one by one, and the rest for the totals. */
const HISTORY_BYTES = 480 * 1024;

export interface CompactionOptions {
  now: number;
  /** What ended before this is dropped. */
  keepSince: number;
  /** A machine that may be seen again must keep its ID. */
  isTracked(id: string): boolean;
  historyBytes?: number;
}

export function getMonthStart(now: number, monthsAgo: number): number {
  const date = new Date(now * 1000);
  return toUnixSeconds(Date.UTC(date.getUTCFullYear(), date.getUTCMonth() - monthsAgo));
}

export function compactRecord(record: UsageRecord, options: CompactionOptions): UsageRecord {
  const { now, keepSince, historyBytes = HISTORY_BYTES } = options;
  const isCurrent = ({ id, state }: UsageMachine): boolean => state === "Running" || options.isTracked(id);
  const current = record.machines.filter(isCurrent);
  const gone = record.machines
    .filter((each) => !isCurrent(each) && each.end >= keepSince)
    .sort((a, b) => b.end - a.end);
  const budget = Math.min(historyBytes, MAX_BYTES - measureBytes(current));

  let bytes = 0;
  const kept = gone.filter((machine) => (bytes += measureBytes(machine) + 1) <= budget / 3);
  const summed = gone.slice(kept.length);
  const totals = mergeTotals(
    [...record.totals, ...summed.map((machine) => splitByDay(machine, keepSince))],
    (period) => (getPeriodRange(period).to > keepSince ? period : undefined),
  );
  return {
    ...record,
    machines: [...current, ...kept],
    totals: shrinkTotals(totals, (budget * 2) / 3, now),
    totalsUntil: Math.max(record.totalsUntil, summed[0]?.end ?? 0),
    gaps: record.gaps.filter(({ to }) => to > keepSince),
  };
}

function splitByDay({ pool, provider, type, cost, start, end }: UsageMachine, keepSince: number): Totals[number] {
  const periods: Record<string, UsageAmount> = {};
  for (let from = Math.max(start - (start % DAY), keepSince); from < end; from += DAY) {
    const seconds = measureOverlap({ from, to: from + DAY }, { from: start, to: end });
    if (seconds > 0)
      periods[new Date(from * 1000).toISOString().slice(0, "YYYY-MM-DD".length)] = computeAmount(seconds, cost);
  }
  return { pool, provider, type, periods };
}

/** Adds up the totals of equal names. `mapPeriod` gives the period that one goes into, or nothing to drop it. */
function mergeTotals(totals: Totals, mapPeriod = (period: string): string | undefined => period): Totals {
  const merged = new Map<string, Totals[number]>();
  for (const { pool, provider, type, periods } of totals) {
    const key = JSON.stringify([pool, provider, type]);
    for (const [period, amount] of Object.entries(periods)) {
      const target = mapPeriod(period);
      if (target === undefined) continue;
      const total = merged.get(key) ?? { pool, provider, type, periods: {} };
      total.periods[target] = addAmounts(total.periods[target] ?? NO_USAGE, amount);
      merged.set(key, total);
    }
  }
  return [...merged.values()];
}

/** Old days become months. Then the pools with the fewest hours lose their names, and at last the types do. */
function shrinkTotals(original: Totals, maxBytes: number, now: number): Totals {
  let totals = original;
  const isTooLarge = (): boolean => measureBytes(totals) > maxBytes;
  for (let age = RETENTION_MONTHS; age >= DAILY_MONTHS && isTooLarge(); age--) {
    const before = getMonthStart(now, age);
    totals = mergeTotals(totals, (period) =>
      toUnixSeconds(period) < before ? period.slice(0, "YYYY-MM".length) : period,
    );
  }
  for (const names of [{ pool: OTHER_NAME }, { pool: OTHER_NAME, provider: OTHER_NAME, type: OTHER_NAME }]) {
    for (let count = totals.length; count > 0 && isTooLarge();) {
      count = Math.floor(count * 0.8);
      const ranked = totals
        .map((total) => ({ total, seconds: sumSeconds(total) }))
        .sort((a, b) => b.seconds - a.seconds);
      totals = mergeTotals(ranked.map(({ total }, rank) => (rank < count ? total : { ...total, ...names })));
    }
  }
  return totals;
}

function sumSeconds({ periods }: Totals[number]): number {
  return Object.values(periods).reduce((sum, [seconds]) => sum + seconds, 0);
}

function measureBytes(value: object): number {
  return Buffer.byteLength(JSON.stringify(value));
}
