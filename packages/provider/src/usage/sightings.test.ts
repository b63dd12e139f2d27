import { createUsageRecord, type UsageGap, type UsageRecord } from "@nodeyard/types";
import fc from "fast-check";
import { expect, it } from "vitest";
import { addGap, applySightings, markMissing, type Sighting } from "./sightings.ts";

const EMPTY = createUsageRecord({ namespace: "team", tenant: "a" }, 50);
const NAMES = { id: "m", pool: "p", provider: "cloud", type: "small", cost: 0.134 };
const running = (end: number, rest?: Partial<Sighting>): Sighting => ({
  ...NAMES,
  start: 100,
  end,
  state: "Running",
  ...rest,
});
const gone = (end: number, rest?: Partial<Sighting>): Sighting => running(end, { state: "Gone", ...rest });
const UNCLAIMED = { isStartUnknown: true, start: 500 };

type Step = Sighting | { missingAt: number };
const apply = (steps: Step[], start = EMPTY): UsageRecord =>
  steps.reduce(
    (record, step) =>
      "id" in step ? applySightings(record, [step]) : markMissing(record, () => false, step.missingAt),
    start,
  );
const summarize = ({ machines, gaps }: UsageRecord): string[] => [
  ...machines.map(({ state, start, end }) => `${state} ${start}-${end}`).sort(),
  ...gaps.map(({ reason, from, to }) => `${reason} ${from}-${to}`),
];

it.each<[string, Step[], string[]]>([
  ["that runs", [running(100), running(200)], ["Running 100-200"]],
  ["that went before its start was written", [gone(300)], ["Gone 100-300"]],
  ["whose end the next leader sees again", [running(100), gone(300), gone(900)], ["Gone 100-300"]],
  ["that is seen late, from before its end", [gone(300), running(200)], ["Gone 100-300"]],
  ["whose claim was restored without its status", [running(100), running(600, { start: 600 })], ["Running 100-600"]],
  ["whose claim lost its finalizer", [running(100), gone(500, UNCLAIMED)], ["Gone 100-500"]],
  ["that went unseen", [running(200), gone(0, { missedUntil: 900 })], ["Gone 100-200", "EndUnknown 200-900"]],
  ["that nothing accounts for", [running(200), { missingAt: 900 }], ["Missing 100-200", "EndUnknown 200-900"]],
  ["whose claim is restored after the record", [running(200), { missingAt: 900 }, running(950)], ["Running 100-950"]],
  [
    "that was not found, and then was",
    [running(200), gone(0, { missedUntil: 900 }), running(950)],
    ["Running 100-950"],
  ],
  ["that was destroyed, and is restored", [gone(300), running(900), running(950)], ["Gone 100-300", "Running 900-950"]],
  ["that is found without a claim", [running(500, UNCLAIMED)], ["Running 500-500", "StartUnknown 50-500"]],
  ["that was never built", [gone(0, { ...UNCLAIMED, missedUntil: 500 })], []],
])("a machine %s", (_, steps, expected) => expect(summarize(apply(steps))).toEqual(expected));

it("keeps a machine's first price, and takes one that was missing", () => {
  const costs = [undefined, 0, 0.2].map((cost) => running(200, { cost }));
  expect(apply(costs).machines).toMatchObject([{ cost: 0 }]);
});

it("does not count again what may be in the totals", () => {
  expect(summarize(apply([gone(300)], { ...EMPTY, totalsUntil: 400 }))).toEqual([
    "Gone 400-400",
    "StartUnknown 100-400",
  ]);
});

it("counts each machine once, whichever of its sightings are lost or repeated", () => {
  const life = fc.record({
    start: fc.nat(1000),
    seconds: fc.nat(1000),
    seen: fc.array(fc.nat(1000)),
    repeats: fc.array(fc.nat(1000)),
  });
  fc.assert(
    fc.property(fc.array(life), (lives) => {
      const sightings = lives.flatMap(({ start, seconds, seen, repeats }, index) => {
        const same = { id: String(index), start };
        const whileRunning = seen.map((after) => running(start + Math.min(after, seconds), same));
        return [
          ...whileRunning,
          ...[0, ...repeats].map((later) => gone(start + seconds + later, same)),
          ...whileRunning,
        ];
      });
      expect(apply(sightings).machines.map(({ start, end }) => end - start)).toEqual(
        lives.map(({ seconds }) => seconds),
      );
    }),
  );
});

it("keeps few gaps, which cover every one", () => {
  const all = Array.from({ length: 200 }, (_, at): UsageGap => ({
    from: at * 10,
    to: at * 10 + 5,
    reason: "EndUnknown",
  }));
  const gaps = all.reduce(addGap, []);
  expect(gaps).toHaveLength(50);
  expect(all.filter((gap) => !gaps.some(({ from, to }) => from <= gap.from && gap.to <= to))).toEqual([]);
});
