import {
  addAmounts,
  computeAmount,
  createUsageRecord,
  getPeriodRange,
  getUsageRecordName,
  measureOverlap,
  NO_USAGE,
  OTHER_NAME,
  parseUsageRecord,
  type TimeRange,
  toUnixSeconds,
  USAGE_LABEL,
  type UsageAmount,
  type UsageMachine,
  type UsageRecord,
} from "@nodeyard/types";
import fc from "fast-check";
import { expect, it } from "vitest";
import { type CompactionOptions, compactRecord, getMonthStart, RETENTION_MONTHS } from "./compaction.ts";

const DAY = 86_400;
const now = toUnixSeconds("2027-03-15T12:00:00Z");
const keepSince = getMonthStart(now, RETENTION_MONTHS);
const EMPTY = createUsageRecord({ namespace: "team", tenant: "a" }, now);
const compact = (record: UsageRecord, options?: Partial<CompactionOptions>) =>
  compactRecord(record, { now, keepSince, isTracked: () => false, ...options });
const buildMachine = (id: number, rest?: Partial<UsageMachine>): UsageMachine => ({
  id: String(id).padStart(36, "0"),
  pool: "workers",
  provider: "cloud",
  type: "small",
  cost: 0.134,
  start: now - 3600,
  end: now,
  state: "Gone",
  ...rest,
});

function sumUp({ machines, totals }: UsageRecord, range: TimeRange): UsageAmount {
  const periods = totals.flatMap((total) => Object.entries(total.periods));
  return [
    ...machines.map(({ start, end, cost }) => computeAmount(measureOverlap({ from: start, to: end }, range), cost)),
    ...periods.flatMap(([period, amount]) => (measureOverlap(getPeriodRange(period), range) > 0 ? [amount] : [])),
  ].reduce(addAmounts, NO_USAGE);
}

it("keeps the present month and the 13 before it", () => {
  expect(keepSince).toBe(toUnixSeconds("2026-02-01"));
});

it("splits a machine at midnight, in UTC", () => {
  const machine = buildMachine(1, {
    start: toUnixSeconds("2027-02-28T23:00:00Z"),
    end: toUnixSeconds("2027-03-01T02:00:00Z"),
  });
  const record = { ...EMPTY, machines: [machine] };
  expect(compact(record, { historyBytes: 400 })).toMatchObject({
    machines: [],
    totalsUntil: machine.end,
    totals: [
      {
        pool: "workers",
        periods: { "2027-02-28": [3600, 0, "482400000000"], "2027-03-01": [7200, 0, "964800000000"] },
      },
    ],
  });
});

it("keeps the ID of a machine that runs or may be seen again", () => {
  const machines = [buildMachine(1, { state: "Running", start: 0, end: 0 }), buildMachine(2), buildMachine(3)];
  const record = compact({ ...EMPTY, machines }, { historyBytes: 0, isTracked: (id) => id.endsWith("2") });
  expect(record.machines).toEqual(machines.slice(0, 2));
});

it("drops what has expired", () => {
  const old = { start: keepSince - 2 * DAY, end: keepSince - 1 };
  const totals = [
    { pool: "p", provider: "cloud", type: "t", periods: { "2026-01": NO_USAGE, "2026-01-31": NO_USAGE } },
  ];
  const gaps = [{ from: old.start, to: old.end, reason: "EndUnknown" as const }];
  expect(compact({ ...EMPTY, machines: [buildMachine(1, old)], totals, gaps })).toEqual(EMPTY);
});

it("changes no month's figures, and no recent day's, however little room there is", () => {
  const life = fc.record({
    ago: fc.nat(450 * DAY),
    seconds: fc.nat(20 * DAY),
    pool: fc.constantFrom("a", "b", "c", "d"),
    type: fc.constantFrom("small", "large"),
    cost: fc.constantFrom(undefined, 0, 0.134, 0.000000001, 10_144),
  });
  const months = Array.from({ length: RETENTION_MONTHS + 1 }, (_, ago) => ({
    from: getMonthStart(now, ago),
    to: getMonthStart(now, ago - 1),
  }));
  const ranges = [...months, ...["2027-01-01", "2027-02-28", "2027-03-15"].map(getPeriodRange)];
  fc.assert(
    fc.property(fc.array(fc.array(life), { maxLength: 4 }), fc.nat(6000), (batches, historyBytes) => {
      const toMachine = ({ ago, seconds, ...rest }: (typeof batches)[0][0], id: number) =>
        buildMachine(id, { ...rest, start: now - ago - seconds, end: now - ago });
      const record = batches.reduce(
        (last, batch) => compact({ ...last, machines: [...last.machines, ...batch.map(toMachine)] }, { historyBytes }),
        EMPTY,
      );
      const whole = { ...EMPTY, machines: batches.flat().map(toMachine) };
      expect(ranges.map((range) => sumUp(record, range))).toEqual(ranges.map((range) => sumUp(whole, range)));
    }),
    { numRuns: 40 },
  );
});

it("fits a full ledger and a year of ever new pools into a ConfigMap, with every hour", () => {
  const running = Array.from({ length: 4000 }, (_, id) => buildMachine(id, { state: "Running" }));
  const gone = Array.from({ length: 8000 }, (_, at) =>
    buildMachine(4000 + at, { pool: `pool-${at}`, start: now - (at + 1) * 3600, end: now - at * 3600 }),
  );
  const large = buildMachine(99_999, { pool: "large", start: now - 300 * DAY, end: now - 200 * DAY });
  const whole = { ...EMPTY, machines: [...running, ...gone, large] };
  const usage = JSON.stringify(compact(whole));
  const metadata = { name: getUsageRecordName("cloud", EMPTY), labels: { [USAGE_LABEL]: "cloud" } };
  const stored = parseUsageRecord({ metadata, data: { usage } })!;
  expect(usage.length).toBeLessThan(2 ** 20);
  expect(sumUp(stored, { from: 0, to: now })).toEqual(sumUp(whole, { from: 0, to: now }));
  expect(stored.totals.map(({ pool, type }) => `${pool}/${type}`)).toEqual(
    expect.arrayContaining(["large/small", `${OTHER_NAME}/small`]),
  );
});
