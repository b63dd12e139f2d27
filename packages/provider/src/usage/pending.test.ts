import { expect, it } from "vitest";
import { PendingUsage } from "./pending.ts";
import type { Sighting } from "./sightings.ts";

const RUNNING: Sighting = { id: "m", pool: "p", provider: "cloud", type: "t", start: 100, end: 100, state: "Running" };
const GONE: Sighting = { ...RUNNING, start: 200, end: 200, state: "Gone" };
const create = () => new PendingUsage({ namespace: "team", tenant: "a" });

it("asks for a write when a machine starts, gets its price or ends, and for no other", () => {
  const pending = create();
  const sightings = [RUNNING, { ...RUNNING, end: 160 }, { ...RUNNING, cost: 1 }, GONE, { ...GONE, end: 300 }];
  expect(sightings.map((each) => pending.add(each))).toEqual([true, false, true, true, false]);
  expect(pending.takeBatch().sightings).toMatchObject([{ start: 100, end: 200, cost: 1, state: "Gone" }]);
});

it("keeps an end that arrives during a write for the next, and then never writes it again", () => {
  const pending = create();
  pending.add(RUNNING);
  const first = pending.takeBatch();
  pending.add(GONE);
  pending.finishBatch(first, 1, () => false);
  expect(pending.isSaved("m")).toBe(false);
  pending.finishBatch(pending.takeBatch(), 2, () => true);
  expect([pending.isSaved("m"), pending.takeBatch().sightings]).toEqual([true, []]);
});

it("stays bounded while nothing can be written, and notes what it drops", () => {
  const pending = create();
  for (let id = 0; id <= 10_000; id++) pending.add({ ...GONE, id: String(id), start: 150 });
  const { sightings, gaps } = pending.takeBatch();
  expect([sightings.length, gaps]).toEqual([10_000, [{ from: 150, to: 200, reason: "NotWritten" }]]);
});
