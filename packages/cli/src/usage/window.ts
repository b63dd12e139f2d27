// The time that a report covers. Everything is in UTC, so that a bill does not depend on where it is made.
import { UsageError } from "@nodeyard/config";
import { formatTimestamp, parseDuration, type TimeRange, toUnixSeconds } from "@nodeyard/types";
import * as z from "zod";

/** A point in time, or a number of seconds before now. */
export type Time = { at: number } | { ago: number };

const ABSOLUTE_TIME = z.union([z.iso.date(), z.iso.datetime({ offset: true })]);

export function formatTime(seconds: number): string {
  return formatTimestamp(new Date(seconds * 1000));
}

export function parseTime(flag: string, text: string): Time {
  const time = parseAbsoluteTime(text) ?? parseAge(text);
  if (time) return time;
  throw new UsageError(
    `${flag} "${text}" is not a time. Write an age such as 30d or 12h, a month or date such as 2027-01 or 2027-01-31, or a time such as 2027-01-31T08:00Z.`,
  );
}

function parseAbsoluteTime(text: string): Time | undefined {
  const complete = text
    .replace(/^\d{4}-\d\d$/, "$&-01")
    .replace(
      /[T ](\d\d:\d\d)(:[\d.]+)?(Z|[+-].*)?$/,
      (_, minute: string, second = ":00", zone = "Z") => `T${minute}${second}${zone}`,
    );
  return ABSOLUTE_TIME.safeParse(complete).success ? { at: toUnixSeconds(complete) } : undefined;
}

function parseAge(text: string): Time | undefined {
  try {
    const inHours = text.replace(/^(\d+(?:\.\d+)?)d/, (_, days: string) => `${Number(days) * 24}h`);
    return { ago: Math.round(parseDuration(inHours) / 1000) };
  } catch {
    return undefined;
  }
}

/** Nothing is billed ahead of time, so a window ends now at the latest. */
export function resolveWindow(since: Time, until: Time, now: number): TimeRange {
  const resolve = (time: Time): number => Math.max(0, "at" in time ? time.at : now - time.ago);
  const [from, to] = [resolve(since), resolve(until)];
  if (from > now)
    throw new UsageError(`--since ${formatTime(from)} is in the future. The host's time is ${formatTime(now)}.`);
  if (from > to)
    throw new UsageError(`--since ${formatTime(from)} is after --until ${formatTime(to)}. Pass an earlier --since.`);
  return { from, to: Math.min(to, now) };
}

/**
 * A stored total cannot be divided, so an end that falls inside one moves back to its start. Since both ends move the
 * same way, one bill still ends where the next begins. A window inside a single total becomes that total.
 */
export function alignWindow(window: TimeRange, totals: TimeRange[]): TimeRange {
  const findCut = (time: number): TimeRange | undefined => totals.find(({ from, to }) => from < time && time < to);
  const move = (time: number, side: keyof TimeRange): number => {
    const cut = findCut(time);
    return cut ? move(cut[side], side) : time;
  };
  const [from, to] = [move(window.from, "from"), move(window.to, "from")];
  return { from, to: to > from ? to : move(window.to, "to") };
}
