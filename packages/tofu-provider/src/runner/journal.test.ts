import { expect, it } from "vitest";
import type { Journal, Order, Stage } from "../stacks/record.ts";
import { APPLY, buildStack, DESTROY } from "../test-fixtures.ts";
import { planRun, type RunPlan, updateJournal } from "./journal.ts";

const afterKill = { mayHoldLock: true, isDirty: true };
const LOCKED = "Lock Info: ID: abc Path: x Created: 2026-01-01 00:00:00.5 +0000 UTC";

it.each<[string, [Stage, Order, Journal?], RunPlan]>([
  ["a first apply", ["node", APPLY], { journal: {}, shouldExecute: true }],
  [
    "a machine's apply whose runner died",
    ["node", APPLY, { running: APPLY }],
    { journal: afterKill, shouldExecute: false, failure: { reason: "Killed", message: expect.any(String) } },
  ],
  [
    "an environment's apply whose runner died",
    ["infrastructure", APPLY, { running: APPLY }],
    { journal: afterKill, shouldExecute: true },
  ],
  ["a destroy of what was never applied", ["node", DESTROY], { journal: {}, shouldExecute: false }],
  [
    "a destroy after a killed apply",
    ["node", DESTROY, { hasApplied: true, running: APPLY }],
    { journal: { hasApplied: true, ...afterKill }, shouldExecute: true },
  ],
  [
    "a destroy whose runner died",
    ["node", DESTROY, { hasApplied: true, running: DESTROY }],
    { journal: { hasApplied: true, mayHoldLock: true, isDirty: false }, shouldExecute: true },
  ],
])("plans %s", (_, [stage, order, journal], expected) => {
  expect(planRun(buildStack({ journal }, stage), order)).toEqual(expected);
});

it.each<[string, Journal, string, Journal]>([
  ["apply", { mayHoldLock: true }, "", { mayHoldLock: false, isDirty: false }],
  ["apply", { isDirty: true }, "quota", { mayHoldLock: false, isDirty: true }],
  ["apply", {}, "killed", afterKill],
  ["apply", {}, "Failed to persist state", { mayHoldLock: false, isDirty: true }],
  ["destroy", {}, "Error releasing the state lock", { mayHoldLock: true }],
  ["destroy", { mayHoldLock: true }, LOCKED, { mayHoldLock: true }],
  ["init", { mayHoldLock: true }, "", { mayHoldLock: true }],
  ["init", {}, "killed", { mayHoldLock: true }],
])("updates the journal after %s, from %j, with the error %j", (command, before, message, expected) => {
  const journal = { ...before };
  updateJournal(journal, command, {
    wasKilled: message === "killed",
    failure: message ? { reason: "", message } : undefined,
  });
  expect(journal).toEqual(expected);
});
