import { expect, it } from "vitest";
import { APPLY, buildResult, buildStack, DESTROY, ENDED_AT, FAILURE } from "../test-fixtures.ts";
import { buildNextCheck, hasPendingCheck } from "./checks.ts";
import type { CheckResult, Stack } from "./record.ts";

const SINCE = ENDED_AT;
const toMs = (seconds: number) => Date.parse(SINCE) + seconds * 1000;
const check = { run: 1, at: SINCE, notReadySince: SINCE };
const buildApplied = (fields: Partial<Stack>) => buildStack({ order: APPLY, applied: buildResult(1), ...fields });

function checkedAt(seconds: number, fields: Partial<CheckResult> = {}): Partial<Stack> {
  return { check, checked: { ...check, at: new Date(toMs(seconds)).toISOString(), state: "running", ...fields } };
}

it.each<[string, Partial<Stack>, number, number | undefined]>([
  ["was never checked", {}, 0, 1],
  ["is still being applied", { applied: undefined }, 0, undefined],
  ["has failed", { applied: buildResult(1, { failure: FAILURE }) }, 0, undefined],
  ["is being destroyed", { order: DESTROY }, 0, undefined],
  ["is being checked", { check }, 599, undefined],
  ["has a check that never ended", { check }, 600, 2],
  ["was checked 9 s ago", checkedAt(5), 14, undefined],
  ["was checked 10 s ago", checkedAt(5), 15, 2],
  ["could not be checked 10 s ago", checkedAt(5, { state: "unknown" }), 15, 2],
  ["has been down for 10 minutes, and was checked 59 s ago", checkedAt(541), 600, undefined],
  ["has been down for 10 minutes, and was checked 60 s ago", checkedAt(540), 600, 2],
  ["has been down for an hour, and was checked 9 minutes ago", checkedAt(3060), 3600, undefined],
  ["has been down for an hour, and was checked 10 minutes ago", checkedAt(3000), 3600, 2],
  ["was checked 9 s ago, before its node was Ready again", checkedAt(3591, { notReadySince: "x" }), 3600, undefined],
  ["was checked 10 s ago, before its node was Ready again", checkedAt(3590, { notReadySince: "x" }), 3600, 2],
  ["cannot be checked", checkedAt(0, { state: "unsupported" }), 3600, undefined],
])("the next check of a machine that %s", (_, fields, seconds, run) => {
  expect(buildNextCheck(buildApplied(fields), SINCE, toMs(seconds))?.run).toBe(run);
});

it("drops a pending check when the destroy is ordered", () => {
  const stacks = [{ check }, { check, order: DESTROY }].map(buildApplied);
  expect(stacks.map((stack) => hasPendingCheck(stack, toMs(1)))).toEqual([true, false]);
});
