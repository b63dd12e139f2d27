import { expect, it } from "vitest";
import { APPLY, buildResult, buildStack, DESTROY, ENDED_AT, FAILURE } from "../test-fixtures.ts";
import { decideNextStep, getRetryDelayMs, hasPendingOrder } from "./orders.ts";
import type { Stack, Stage } from "./record.ts";

const ended = Date.parse(ENDED_AT);
const fail = (run: number) => buildResult(run, { failure: FAILURE });

it.each<[string, Partial<Stack>, boolean]>([
  ["no order", {}, false],
  ["no result", { order: APPLY }, true],
  ["its result", { order: APPLY, applied: buildResult(1) }, false],
  ["a failure as its result", { order: DESTROY, destroyed: fail(2) }, false],
  ["an earlier result", { order: { ...APPLY, run: 2 }, applied: buildResult(1) }, true],
  ["the result of another goal", { order: DESTROY, applied: buildResult(2) }, true],
])("whether a stack with %s needs a runner", (_, fields, expected) => {
  expect(hasPendingOrder(buildStack(fields))).toBe(expected);
});

it.each<[string, Stage, Partial<Stack>, unknown]>([
  ["waits for its environment", "node", {}, "bind"],
  ["has failed with its environment", "node", { applied: fail(0) }, undefined],
  ["is being applied", "node", { order: APPLY }, undefined],
  ["was applied", "node", { order: APPLY, applied: buildResult(1) }, undefined],
  ["is a machine that failed", "node", { order: APPLY, applied: fail(1) }, "destroy"],
  ["is an environment that failed", "infrastructure", { order: APPLY, applied: fail(1) }, undefined],
  ["is being destroyed after a failure", "node", { order: DESTROY, applied: fail(1) }, undefined],
  ["was destroyed", "node", { order: DESTROY, destroyed: buildResult(2) }, undefined],
  ["has just failed its destroy", "node", { order: DESTROY, destroyed: fail(2) }, { afterMs: expect.any(Number) }],
])("decides the next step of a stack that %s", (_, stage, fields, expected) => {
  expect(decideNextStep(buildStack(fields, stage), ended)).toEqual(expected);
});

it("orders a failed destroy again after its back-off", () => {
  expect(decideNextStep(buildStack({ order: DESTROY, destroyed: fail(2) }, "kubernetes"), ended + 5000)).toBe(
    "destroy",
  );
});

it.each([
  [1, 4000, 5000],
  [2, 8000, 10_000],
  [50, 240_000, 300_000],
])("after %i failures, waits %i to %i ms", (failures, least, most) => {
  const delayMs = getRetryDelayMs(buildResult(1, { failures }), ended);
  expect(delayMs).toBeGreaterThanOrEqual(least);
  expect(delayMs).toBeLessThanOrEqual(most);
});
