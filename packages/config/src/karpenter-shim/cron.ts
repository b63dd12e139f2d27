// The schedules that Karpenter's cron library takes. With any other, Karpenter accepts the NodePool and disrupts no node of it.

interface Field {
  name: string;
  min: number;
  max: number;
  /** The names of the values, from `min` upwards. */
  words?: string[];
}

const MINUTE = { name: "minute", min: 0, max: 59 };
const HOUR = { name: "hour", min: 0, max: 23 };
const DAY = { name: "day of the month", min: 1, max: 31 };
const MONTH = { name: "month", min: 1, max: 12, words: "jan feb mar apr may jun jul aug sep oct nov dec".split(" ") };
const WEEKDAY = { name: "day of the week", min: 0, max: 6, words: "sun mon tue wed thu fri sat".split(" ") };
const DAYS_IN_MONTH = [31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
const MACROS = new Map([
  ["@annually", "0 0 1 1 *"],
  ["@yearly", "0 0 1 1 *"],
  ["@monthly", "0 0 1 * *"],
  ["@weekly", "0 0 * * 0"],
  ["@daily", "0 0 * * *"],
  ["@midnight", "0 0 * * *"],
  ["@hourly", "0 * * * *"],
]);
const MINUTE_MS = 60_000;
const DAY_MS = 86_400_000;

/** Throws if the schedule is invalid, and otherwise returns it with single spaces. */
export function checkSchedule(text: string): string {
  const parts = text.trim().split(/\s+/);
  const schedule = parts.join(" ");
  if (MACROS.has(schedule)) return schedule;
  if (/^(CRON_)?TZ=/.test(schedule))
    throw new Error("names a time zone, and Karpenter knows only UTC. Write it in UTC.");
  if (parts.length !== 5) {
    throw new Error(`"${text}" is not a cron schedule. Write five fields, such as "0 9 * * mon-fri", or @daily.`);
  }
  const [, , days = [], months = []] = parseFields(parts);
  // Where days of the week are named, either kind of day counts. A schedule that never starts is always active.
  const longest = Math.max(...months.map((month) => DAYS_IN_MONTH[month - 1] ?? 0));
  if (isWildcard(parts[4]) && Math.min(...days) > longest)
    throw new Error(`"${text}" names no day that exists. Fix the date.`);
  return schedule;
}

/** Whether a checked schedule starts after `from` and no later than `to`. */
export function hasStartBetween(schedule: string, from: number, to: number): boolean {
  const parts = (MACROS.get(schedule) ?? schedule).split(" ");
  const [minutes = [], hours = [], days = [], months = [], weekdays = []] = parseFields(parts);
  const offsets = hours.flatMap((hour) => minutes.map((minute) => (hour * 60 + minute) * MINUTE_MS));
  for (let midnight = to - (to % DAY_MS); midnight + DAY_MS > from; midnight -= DAY_MS) {
    const date = new Date(midnight);
    const [isDay, isWeekday] = [days.includes(date.getUTCDate()), weekdays.includes(date.getUTCDay())];
    const isDate = isWildcard(parts[2]) || isWildcard(parts[4]) ? isDay && isWeekday : isDay || isWeekday;
    if (!isDate || !months.includes(date.getUTCMonth() + 1)) continue;
    if (offsets.some((offset) => from < midnight + offset && midnight + offset <= to)) return true;
  }
  return false;
}

function parseFields(parts: string[]): number[][] {
  return [MINUTE, HOUR, DAY, MONTH, WEEKDAY].map((field, index) =>
    (parts[index] ?? "").split(",").flatMap((range) => parseRange(range, field)),
  );
}

function isWildcard(part = ""): boolean {
  return part.split(",").some((range) => /^[*?](\/0*1)?$/.test(range));
}

function parseRange(range: string, { name, min, max, words = [] }: Field): number[] {
  const [match, first, last, step] = /^(?:[*?]|(\w+)(?:-(\w+))?)(?:\/(\d{1,9}))?$/.exec(range.toLowerCase()) ?? [];
  const parseValue = (text: string): number =>
    words.includes(text) ? min + words.indexOf(text) : /^\d+$/.test(text) ? Number(text) : NaN;
  const start = first ? parseValue(first) : min;
  const end = last ? parseValue(last) : first && !step ? start : max;
  const stride = Number(step ?? 1);
  if (!match || !(min <= start && start <= end && end <= max && stride > 0)) {
    const names = words.length > 0 ? ` or ${words[0]} to ${words.at(-1)}` : "";
    throw new Error(
      `has "${range}" for the ${name}. Write ${min} to ${max}${names}, with the lower end of a range first.`,
    );
  }
  return Array.from({ length: Math.floor((end - start) / stride) + 1 }, (_, index) => start + index * stride);
}
