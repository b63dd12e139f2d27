import { expect, it } from "vitest";
import { observeCheck, observeStack } from "./observation.ts";
import type { CheckResult, Stack } from "./stacks/record.ts";
import { APPLY, buildResult, buildStack, ENDED_AT, FAILURE } from "./test-fixtures.ts";

const tracked = { order: APPLY, applied: buildResult(1, { isTracked: true }) };

it.each<[string, Partial<Stack>, boolean | undefined, string]>([
  ["has no order", {}, undefined, "starting WaitingForEnvironment"],
  ["has no runner", { order: APPLY }, undefined, "starting Queued"],
  ["is being applied", { order: APPLY, journal: { running: APPLY } }, undefined, "starting Applying"],
  ["has failed", { order: APPLY, applied: buildResult(1, { failure: FAILURE }) }, true, "failed ApplyFailed"],
  ["was applied", tracked, true, "running Applied"],
  ["has an emptied state", tracked, false, "absent MachineLost"],
  ["has lost its state", tracked, undefined, "running Applied"],
  ["never had resources in its state", { order: APPLY, applied: buildResult(1) }, false, "running Applied"],
])("observes a machine whose stack %s", async (_, fields, hasResources, expected) => {
  const { state, reason } = await observeStack(buildStack(fields), async () => hasResources);
  expect(`${state} ${reason}`).toBe(expected);
});

it.each<[Partial<CheckResult>, number, object]>([
  [{ state: "gone" }, 0, { state: "absent", reason: "MachineLost" }],
  [{ state: "stopped" }, 30, { state: "stopped", reason: "Stopped", isUnsettled: false }],
  [{ state: "stopped" }, 31, { state: "stopped", reason: "Stopped", isUnsettled: true }],
  [{ state: "stopped", notReadySince: "earlier" }, 0, {}],
  [{ state: "running" }, 0, {}],
  [{ state: "unknown" }, 0, { reason: "CheckFailed" }],
  [{ state: "unsupported", notReadySince: "earlier" }, 0, { reason: "NotChecked" }],
])("reads the check %j after %i s", (fields, seconds, expected) => {
  const checked: CheckResult = { run: 1, at: ENDED_AT, notReadySince: ENDED_AT, state: "running", ...fields };
  const now = Date.parse(ENDED_AT) + seconds * 1000;
  const { state, reason, isUnsettled } = observeCheck(buildStack({ checked }), ENDED_AT, now);
  expect({ state, reason, isUnsettled }).toEqual(expected);
});
