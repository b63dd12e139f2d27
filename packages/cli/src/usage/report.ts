import {
  addAmounts,
  computeAmount,
  getPeriodRange,
  groupBy,
  measureOverlap,
  NO_USAGE,
  sumCosts,
  type TimeRange,
  type UsageAmount,
  type UsageRecord,
  type UsageSeries,
  type UsageTenant,
} from "@nodeyard/types";
import { parseInstalls } from "./installs.ts";
import { listLives } from "./machines.ts";
import { createFilter, type Query } from "./query.ts";
import type { Sources } from "./sources.ts";
import { listWarnings, type Warning } from "./warnings.ts";
import { alignWindow, formatTime } from "./window.ts";

export interface Figures {
  machineHours: number;
  /** Of the hours that have a price. Null if none has. */
  cost: number | null;
  unpricedHours: number;
}

export interface Report {
  /** The window that the figures are for. */
  since: string;
  until: string;
  rows: (UsageTenant & UsageSeries & Figures)[];
  tenants: (UsageTenant & Figures)[];
  total: Figures;
  warnings: Warning[];
}

type Part = UsageTenant & UsageSeries & { amount: UsageAmount };

export function buildReport(sources: Sources, query: Query): Report {
  const isSelected = createFilter(sources, query);
  const installs = parseInstalls(sources.configMaps);
  const records = installs.flatMap((install) => install.records);
  const lives = listLives(records, sources, query.now).filter(isSelected);
  const totals = records.filter(isSelected).flatMap(listTotals);
  const window = alignWindow(query.window, totals);

  const parts: Part[] = [
    ...lives.map((life) => ({ ...life, amount: computeAmount(measureOverlap(life, window), life.cost) })),
    ...totals.filter((total) => measureOverlap(total, window) > 0),
  ];
  const rows = groupSorted(
    parts.filter(({ amount }) => amount[0] > 0),
    (part) => [part.tenant, part.namespace, part.pool, part.provider, part.type],
  ).map(([{ tenant, namespace, pool, provider, type }, group]) => {
    const amount = group.reduce((sum, part) => addAmounts(sum, part.amount), NO_USAGE);
    return { tenant, namespace, pool, provider, type, ...toFigures(amount) };
  });
  const tenants = groupSorted(rows, (row) => [row.tenant, row.namespace]).map(([{ tenant, namespace }, group]) => ({
    tenant,
    namespace,
    ...sumFigures(group),
  }));
  const warnings = listWarnings({ sources, query, window, installs, lives, rows, isSelected });
  return {
    since: formatTime(window.from),
    until: formatTime(window.to),
    rows,
    tenants,
    total: sumFigures(rows),
    warnings,
  };
}

function listTotals({ namespace, tenant, totals, totalsUntil }: UsageRecord): (Part & TimeRange)[] {
  return totals.flatMap(({ periods, ...series }) =>
    Object.entries(periods).map(([period, amount]) => {
      const { from, to } = getPeriodRange(period);
      // The last period is not over, and its later machines are still listed one by one.
      return { namespace, tenant, ...series, amount, from, to: Math.min(to, totalsUntil) };
    }),
  );
}

/** Each group with one of its members. */
function groupSorted<T>(items: T[], getKey: (item: T) => string[]): [T, T[]][] {
  const groups = [...groupBy(items, (item) => JSON.stringify(getKey(item)))].sort(([a], [b]) => (a < b ? -1 : 1));
  return groups.map(([, group]) => [group[0] as T, group]);
}

/** The only place that rounds: to the nearest millionth of an hour, and of the unit of cost. */
function toFigures([seconds, unpricedSeconds, nanoCostSeconds]: UsageAmount): Figures {
  const toHourly = (nanoSeconds: bigint): number => Number(`${(nanoSeconds + 1_800_000n) / 3_600_000n}e-6`);
  const toHours = (count: number): number => toHourly(BigInt(count) * 1_000_000_000n);
  const cost = unpricedSeconds === seconds ? null : toHourly(BigInt(nanoCostSeconds));
  return { machineHours: toHours(seconds), cost, unpricedHours: toHours(unpricedSeconds) };
}

/** Of the rounded rows, so that a spreadsheet gets the same sum. */
function sumFigures(rows: Figures[]): Figures {
  const sum = (key: keyof Figures): number => sumCosts(rows.map((row) => row[key] ?? 0));
  const isUnpriced = rows.length > 0 && rows.every(({ cost }) => cost === null);
  return {
    machineHours: sum("machineHours"),
    cost: isUnpriced ? null : sum("cost"),
    unpricedHours: sum("unpricedHours"),
  };
}
