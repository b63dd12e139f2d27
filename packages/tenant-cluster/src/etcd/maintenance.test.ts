import { expect, it } from "vitest";
import { canDisarm, describeFullness, needsDefragmentation } from "./maintenance.ts";

it.each([
  [79, 10, { defragments: false, disarms: true, isFull: false }],
  [80, 10, { defragments: true, disarms: true, isFull: false }],
  [82, 79, { defragments: false, disarms: true, isFull: false }],
  [90, 85, { defragments: true, disarms: true, isFull: true }],
  [100, 99, { defragments: false, disarms: false, isFull: true }],
])("a file of %i%% of the quota, with %i%% in use", (size, inUse, expected) => {
  const usage = { size, inUse, quota: 100 };
  expect({
    defragments: needsDefragmentation(usage),
    disarms: canDisarm(usage),
    isFull: !!describeFullness(usage),
  }).toEqual(expected);
});
