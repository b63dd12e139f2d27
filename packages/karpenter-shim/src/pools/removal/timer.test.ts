import { expect, it } from "vitest";
import { type RemovalProgress, RemovalTimer } from "./timer.ts";

const MINUTE = 60_000;
const busy = { isCapacityExpected: true };

it.each<[string, [minute: number, Partial<RemovalProgress>][], number]>([
  ["there is no pool to replace from", [[0, { hasPools: false }]], 0],
  [
    "nothing has happened for a minute",
    [
      [0, {}],
      [1, {}],
    ],
    1,
  ],
  [
    "nothing has happened for the whole wait",
    [
      [0, {}],
      [2, {}],
    ],
    0,
  ],
  [
    "a replacement is starting",
    [
      [0, {}],
      [1, busy],
      [10, busy],
    ],
    20,
  ],
  [
    "a replacement has just started",
    [
      [0, busy],
      [10, {}],
    ],
    2,
  ],
  [
    "a node has just left",
    [
      [0, {}],
      [5, { fingerprint: "one fewer" }],
    ],
    2,
  ],
  [
    "the tenant has kept machines starting for half an hour",
    [
      [0, busy],
      [29, {}],
      [30, busy],
    ],
    0,
  ],
])("leaves Karpenter the right time when %s", (_, steps, minutesLeft) => {
  let now = 0;
  const timer = new RemovalTimer(2 * MINUTE, () => now);
  const answers = steps.map(([minute, progress]) => {
    now = minute * MINUTE;
    return timer.getRemainingMs({ hasPools: true, isCapacityExpected: false, fingerprint: "", ...progress });
  });
  expect(answers.at(-1)).toBe(minutesLeft * MINUTE);
});
