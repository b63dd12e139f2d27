// The schedules that Karpenter's cron library takes. With any other, Karpenter accepts the NodePool and disrupts no node of it.

interface Field {
  name: string;
  min: number;
  max: number;
  /** From `min` upwards. */
  words?: string[];
}

const MINUTE = { name: "minute", min: 0, max: 59 };
const HOUR = { name: "hour", min: 0, max: 23 };
const DAY = { name: "day of the month", min: 1, max: 31 };
const MONTH = { name: "month", min: 1, max: 12, words: "jan feb mar apr may jun jul aug sep oct nov dec".split(" ") };
const WEEKDAY = { name: "day of the week", min: 0, max: 6, words: "sun mon tue wed thu fri sat".split(" ") };
const DAYS_IN_MONTH = [31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
const MACRO = /^@(annually|yearly|monthly|weekly|daily|midnight|hourly)$/;

/** Returns the schedule with single spaces. */
export function checkSchedule(text: string): string {
  const parts = text.trim().split(/\s+/);
  const schedule = parts.join(" ");
  if (MACRO.test(schedule)) return schedule;
  if (/^(CRON_)?TZ=/.test(schedule))
    throw new Error("names a time zone, and Karpenter knows only UTC. Write it in UTC.");
  if (parts.length !== 5) {
    throw new Error(`"${text}" is not a cron schedule. Write five fields, such as "0 9 * * mon-fri", or @daily.`);
  }
  const [, , days = [], months = []] = [MINUTE, HOUR, DAY, MONTH, WEEKDAY].map((field, index) =>
    (parts[index] ?? "").split(",").flatMap((range) => valuesIn(range, field)),
  );
  // Where days of the week are named, either kind of day counts. A schedule that never starts is always active.
  const isAnyWeekday = parts[4]?.split(",").some((range) => /^[*?](\/0*1)?$/.test(range));
  const longest = Math.max(...months.map((month) => DAYS_IN_MONTH[month - 1] ?? 0));
  if (isAnyWeekday && Math.min(...days) > longest) throw new Error(`"${text}" names no day that exists. Fix the date.`);
  return schedule;
}

function valuesIn(range: string, { name, min, max, words = [] }: Field): number[] {
  const [match, first, last, step] = /^(?:[*?]|(\w+)(?:-(\w+))?)(?:\/(\d{1,9}))?$/.exec(range.toLowerCase()) ?? [];
  const numberOf = (text: string): number =>
    words.includes(text) ? min + words.indexOf(text) : /^\d+$/.test(text) ? Number(text) : NaN;
  const start = first ? numberOf(first) : min;
  const end = last ? numberOf(last) : first && !step ? start : max;
  const stride = Number(step ?? 1);
  if (!match || !(min <= start && start <= end && end <= max && stride > 0)) {
    const names = words.length > 0 ? ` or ${words[0]} to ${words.at(-1)}` : "";
    throw new Error(
      `has "${range}" for the ${name}. Write ${min} to ${max}${names}, with the lower end of a range first.`,
    );
  }
  return Array.from({ length: Math.floor((end - start) / stride) + 1 }, (_, index) => start + index * stride);
}
