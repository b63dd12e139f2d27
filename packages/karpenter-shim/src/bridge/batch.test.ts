import { expect, it } from "vitest";
import { buildBatchEnvironment } from "./batch.ts";

it.each([
  [{}, {}],
  [{ idleDuration: 0 }, { BATCH_IDLE_DURATION: "0ms" }],
  [
    { idleDuration: 1e-7, maxDuration: 90_000 },
    { BATCH_IDLE_DURATION: "1ms", BATCH_MAX_DURATION: "90000ms" },
  ],
])("gives Karpenter the window %j as %j", (batch, expected) =>
  expect(buildBatchEnvironment(batch)).toStrictEqual(expected),
);
