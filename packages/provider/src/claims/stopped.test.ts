import { ClaimAnnotation, type Labels } from "@nodeyard/types";
import { expect, it } from "vitest";
import type { Observation } from "../back-end.ts";
import { buildClaim } from "../test-fixtures.ts";
import { buildObservedStatus } from "./observe.ts";
import { buildStoppedCondition, failIfStopped } from "./stopped.ts";

const SINCE = "2026-01-01T00:00:00Z";
const OFF: Observation = { state: "stopped", reason: "Stopped", message: "", power: "Off" };
const NOT_READY = { [ClaimAnnotation.notReadySince]: SINCE };

function buildSeen(annotations: Labels, status: "True" | "False" = "True") {
  const conditions = [{ type: "Stopped", status, lastTransitionTime: SINCE }];
  return buildClaim({ metadata: { annotations }, status: { conditions } });
}

it.for<[string, Partial<Observation>, Labels, number, string]>([
  ["has stayed off", {}, NOT_READY, 15, "failed MachineStopped"],
  ["has only just stopped", {}, NOT_READY, 14, "stopped Stopped"],
  ["its back end has seen stay off", { stoppedForMs: 15_000 }, NOT_READY, 0, "failed MachineStopped"],
  ["has a Ready node", {}, {}, 600, "stopped Stopped"],
  ["may not be repaired", {}, { ...NOT_READY, [ClaimAnnotation.keepStopped]: "true" }, 600, "stopped Stopped"],
  ["is paused", { power: "On" }, NOT_READY, 600, "stopped Stopped"],
  ["is being restarted", { isUnsettled: true }, NOT_READY, 600, "stopped Stopped"],
  ["is starting again", { state: "starting" }, NOT_READY, 600, "starting Stopped"],
])("a machine that %s", ([, observation, annotations, seconds, expected]) => {
  const now = Date.parse(SINCE) + seconds * 1000;
  const { state, reason } = failIfStopped(buildSeen(annotations), { ...OFF, ...observation }, now);
  expect(`${state} ${reason}`).toBe(expected);
});

it("waits again for a machine that has run in between", () => {
  const claim = buildSeen(NOT_READY);
  expect(buildStoppedCondition(claim, { ...OFF, state: "running" })).toMatchObject([{ status: "False" }]);
  expect(failIfStopped(buildSeen(NOT_READY, "False"), OFF, Date.now()).state).toBe("stopped");
});

it("polls a running machine more often while its node is not Ready", () => {
  expect(buildObservedStatus(buildSeen(NOT_READY), { ...OFF, state: "running" }).afterMs).toBe(10_000);
});
