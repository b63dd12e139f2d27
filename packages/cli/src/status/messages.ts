// The MESSAGE of each row, with the ages that the overview leaves out.
import { formatCost, formatSpare, type PoolFailure, type ReportedBackoff, type ReportedSpare } from "@nodeyard/types";
import { formatAge } from "./format-age.ts";
import type { MachineRow } from "./machines.ts";
import type { PoolRow } from "./pools.ts";
import type { StatusRow } from "./rows.ts";

const MAX_BACKOFFS = 3;

export function formatMessage({ reason, message, since, fix }: Omit<StatusRow, "phase">, nowMs: number): string {
  return joinSentences([since && `${reason} for ${formatAge(nowMs - Date.parse(since))}:`, message, fix]);
}

export function formatPoolMessage(pool: PoolRow, nowMs: number): string {
  const { lastFailure, backoffs = [] } = pool;
  const shown = backoffs.slice(0, MAX_BACKOFFS).map((backoff) => formatBackoff(backoff, nowMs));
  if (backoffs.length > MAX_BACKOFFS) shown.push(`${backoffs.length - MAX_BACKOFFS} more`);
  return joinSentences([
    formatMessage({ ...pool, fix: undefined }, nowMs),
    pool.spare && formatSpareState(pool.spare),
    shown.length > 0 ? `In back-off: ${shown.join("; ")}.` : undefined,
    lastFailure && formatFailure(lastFailure, nowMs),
    pool.fix,
  ]);
}

/** The row of its pool or provider has the fix for an outage. */
export function formatMachineMessage(row: MachineRow, nowMs: number): string {
  const keptMs = Date.parse(row.keepUntil ?? "") - nowMs;
  return joinSentences([
    row.lastStage && `It was last ${row.lastStage}.`,
    keptMs > 0 ? `Kept for a look for ${formatAge(keptMs)} more.` : undefined,
    formatMessage({ ...row, fix: undefined }, nowMs),
  ]);
}

function formatSpareState(spare: ReportedSpare): string {
  return joinSentences([
    `Spare: ${spare.ready} of ${formatSpare(spare)} ready, at a cost of ${formatCost(spare.cost)}.`,
    spare.message,
  ]);
}

function formatBackoff({ type = "every type", zone, reason, failures, until }: ReportedBackoff, nowMs: number): string {
  const count = `${failures} ${failures === 1 ? "failure" : "failures"}`;
  return `${type}${zone ? ` in ${zone}` : ""} for ${formatAge(Date.parse(until) - nowMs)} more (${reason}, ${count})`;
}

function formatFailure({ time, reason, claim, message }: PoolFailure, nowMs: number): string {
  const what = `Last failure ${formatAge(nowMs - Date.parse(time))} ago: ${reason}${claim ? ` of ${claim}` : ""}.`;
  return joinSentences([what, message]);
}

function joinSentences(parts: (string | undefined)[]): string {
  return parts.filter(Boolean).join(" ");
}
