import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { debounce } from "./debounce.ts";

beforeEach(() => void vi.useFakeTimers({ now: 0 }));
afterEach(() => void vi.useRealTimers());

it.each([
  ["one call", [0], [100]],
  ["a burst", [0, 1, 99], [100]],
  ["steady calls", [0, 60, 120, 180, 240], [100, 220, 340]],
])("runs a fixed time after the first of %s", (_, calls, expected) => {
  const runs: number[] = [];
  const schedule = debounce(() => runs.push(Date.now()), 100);
  for (const at of calls) setTimeout(schedule, at);
  vi.runAllTimers();
  expect(runs).toEqual(expected);
});

it("drops a cancelled run, and can be called again", () => {
  const runs: number[] = [];
  const schedule = debounce(() => runs.push(Date.now()), 100);
  schedule();
  schedule.cancel();
  vi.advanceTimersByTime(200);
  schedule();
  vi.runAllTimers();
  expect(runs).toEqual([300]);
});

it("can be called from its own task", () => {
  const runs: number[] = [];
  const schedule = debounce(() => runs.push(Date.now()) < 2 && schedule(), 100);
  schedule();
  vi.runAllTimers();
  expect(runs).toEqual([100, 200]);
});
