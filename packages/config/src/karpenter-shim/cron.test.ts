import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { checkSchedule, hasStartBetween } from "./cron.ts";

describe("a schedule", () => {
  it.each(["@weekly", "*/15 0-6,22 ? JAN-mar sat,sun", "5/10 * 29 2 *", "0 0 31 2 mon"])("may be %s", (text) =>
    expect(checkSchedule(text)).toBe(text),
  );

  it("gets single spaces", () => expect(checkSchedule(" 0  9 *\t* * ")).toBe("0 9 * * *"));

  it("is accepted, or rejected with a fix, whatever its fields hold", () => {
    const field = fc.constantFrom(..."* * * * ? 1 1-5 */2 2,3 0 31 60 mon feb - , / 1- 1/0 x".split(" "));
    fc.assert(
      fc.property(fc.array(field, { minLength: 5, maxLength: 5 }), (fields) => {
        let outcome: string;
        try {
          outcome = String(hasStartBetween(checkSchedule(fields.join(" ")), 0, 1));
        } catch (error) {
          outcome = String(error);
        }
        expect(outcome).toMatch(/^(true|false|Error: .*\. (Write|Fix) .*\.)$/);
      }),
    );
  });

  it.each([
    ["@every 1h", "is not a cron schedule"],
    ["0 0 9 * * *", "is not a cron schedule"],
    ["CRON_TZ=Europe/Oslo 0 9 * * *", "Write it in UTC"],
    ["0 24 * * *", "for the hour"],
    ["0 22-6 * * *", "the lower end of a range first"],
    ["0 0 * * sat-sun", "for the day of the week"],
    ["0 0 L * *", "for the day of the month"],
    ["*/0 * * * *", "for the minute"],
    ["0 0 30 2 *", "names no day that exists"],
  ])("may not be %s", (text, message) => expect(() => checkSchedule(text)).toThrow(message));
});

describe("hasStartBetween", () => {
  // 1 January 2030 is a Tuesday.
  it.each([
    ["0 9 * * *", "01-01T08:59", "01-01T09:00", true],
    ["0 9 * * *", "01-01T09:00", "01-02T08:59", false],
    ["0 9 * * MON-fri", "01-04T10:00", "01-07T08:00", false],
    ["0 9 * * MON-fri", "01-04T10:00", "01-07T09:00", true],
    ["5/20 * * * *", "01-01T00:05", "01-01T00:24", false],
    ["5/20 * * * *", "01-01T00:44", "01-01T00:45", true],
    ["0 0 15 * wed", "01-01T12:00", "01-02T12:00", true],
    ["0 0 15 * wed", "01-14T12:00", "01-15T12:00", true],
    ["0 0 */1 * wed", "01-14T12:00", "01-15T12:00", false],
    ["0 0 29 feb ?", "01-01T00:00", "12-31T00:00", false],
    ["@weekly", "01-05T23:59", "01-06T00:00", true],
    ["@monthly", "01-01T00:00", "01-31T23:59", false],
  ])("%s starts after %s and by %s: %s", (schedule, from, to, expected) => {
    expect(hasStartBetween(schedule, Date.parse(`2030-${from}Z`), Date.parse(`2030-${to}Z`))).toBe(expected);
  });

  /** A field's text, with a test for a value that does not go through the parser. */
  function buildField(min: number, max: number) {
    const value = fc.integer({ min, max });
    return fc.oneof(
      { weight: 2, arbitrary: fc.constant({ text: "*", has: (n: number) => min <= n && n <= max }) },
      fc
        .array(value, { minLength: 1, maxLength: 4 })
        .map((list) => ({ text: list.join(), has: (n: number) => list.includes(n) })),
      fc.tuple(value, value, fc.integer({ min: 1, max: 4 })).map(([a, b, step]) => {
        const [low, high] = [Math.min(a, b), Math.max(a, b)];
        return { text: `${low}-${high}/${step}`, has: (n: number) => low <= n && n <= high && (n - low) % step === 0 };
      }),
    );
  }

  it("agrees with a clock that ticks through every minute", () => {
    const schedule = fc.tuple(
      buildField(0, 59),
      buildField(0, 23),
      buildField(1, 31),
      buildField(1, 12),
      buildField(0, 6),
    );
    const outcomes = new Set<boolean>();
    const property = fc.property(schedule, fc.nat(525_600), fc.nat(3000), (fields, start, length) => {
      const [minute, hour, day, month, weekday] = fields;
      const isStart = (date: Date) => {
        const days = [day.has(date.getUTCDate()), weekday.has(date.getUTCDay())];
        // crontab(5): if both kinds of day are restricted, either one is enough.
        const isDay = day.text !== "*" && weekday.text !== "*" ? days.includes(true) : !days.includes(false);
        return (
          isDay && month.has(date.getUTCMonth() + 1) && hour.has(date.getUTCHours()) && minute.has(date.getUTCMinutes())
        );
      };
      const from = Date.UTC(2030, 0, 1, 0, start);
      let expected = false;
      for (let tick = 1; tick <= length && !expected; tick++) expected = isStart(new Date(from + tick * 60_000));
      outcomes.add(expected);
      expect(hasStartBetween(fields.map(({ text }) => text).join(" "), from, from + length * 60_000)).toBe(expected);
    });
    fc.assert(property, { numRuns: 300 });
    expect(outcomes.size).toBe(2);
  });
});
