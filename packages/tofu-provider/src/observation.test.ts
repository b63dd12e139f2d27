import { expect, it } from "vitest";
import { observeStack } from "./observation.ts";
import type { Stack } from "./stacks/record.ts";
import { APPLY, buildResult, buildStack, FAILURE } from "./test-fixtures.ts";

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
