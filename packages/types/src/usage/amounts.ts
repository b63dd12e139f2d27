// The arithmetic of usage. It is in whole numbers, so the order of additions never changes a bill.
import { toNanoCost } from "../cost.ts";
import { toUnixSeconds, type UsageAmount } from "./record.ts";

export const NO_USAGE: UsageAmount = [0, 0, "0"];

/** From `from`, up to but without `to`. */
export interface TimeRange {
  from: number;
  to: number;
}

export function computeAmount(seconds: number, cost: number | undefined): UsageAmount {
  return [seconds, cost === undefined ? seconds : 0, String(toNanoCost(cost ?? 0) * BigInt(seconds))];
}

export function addAmounts(a: UsageAmount, b: UsageAmount): UsageAmount {
  return [a[0] + b[0], a[1] + b[1], String(BigInt(a[2]) + BigInt(b[2]))];
}

/** Of a day such as 2027-01-31, or a month such as 2027-01. */
export function getPeriodRange(period: string): TimeRange {
  const end = new Date(period);
  if (period.length === "YYYY-MM".length) end.setUTCMonth(end.getUTCMonth() + 1);
  else end.setUTCDate(end.getUTCDate() + 1);
  return { from: toUnixSeconds(period), to: toUnixSeconds(end.getTime()) };
}

export function measureOverlap(a: TimeRange, b: TimeRange): number {
  return Math.max(0, Math.min(a.to, b.to) - Math.max(a.from, b.from));
}
