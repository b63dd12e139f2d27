import { ClaimAnnotation, getKeepDeadline, type Labels } from "@nodeyard/types";
import { expect, it } from "vitest";
import type { Observation } from "../back-end.ts";
import { buildClaim } from "../test-fixtures.ts";
import { buildKeptStatus } from "./keep.ts";

const deletionTimestamp = "2026-01-01T00:00:00Z";
const { keepUntil, drainTimeout, skipDrain, failure } = ClaimAnnotation;
const [SOON, LATEST] = ["2026-01-01T02:00:00Z", "2026-01-08T00:00:00Z"];
const kept = { [keepUntil]: SOON, [drainTimeout]: "0s", [failure]: "JoinTimeout" };

it.each<[string, Labels, string | undefined]>([
  ["is drained", kept, SOON],
  ["never had a node", { [keepUntil]: SOON }, SOON],
  ["still has pods", { ...kept, [drainTimeout]: "600s" }, undefined],
  ["is to be destroyed now", { ...kept, [skipDrain]: "true" }, undefined],
  ["was not chosen", { [drainTimeout]: "0s" }, undefined],
  ["has a time past the limit", { ...kept, [keepUntil]: "2030-01-01T00:00:00Z" }, LATEST],
  ["has a mistyped time", { ...kept, [keepUntil]: "tomorrow" }, LATEST],
])("keeps a machine that %s until the right time", (_, annotations, until) => {
  const claim = buildClaim({ metadata: { annotations, deletionTimestamp } });
  expect(getKeepDeadline(claim)).toBe(until && Date.parse(until));
});

const running: Observation = { state: "running", reason: "Running", message: "It runs." };

it.each<[string, Observation | undefined, string | undefined]>([
  ["runs", running, "It was given up (JoinTimeout)."],
  ["cannot be observed", undefined, "It was given up (JoinTimeout)."],
  ["has failed", { state: "failed", reason: "DiskLost", message: "Its disk is lost." }, "Its disk is lost."],
  ["is gone", { ...running, state: "absent" }, undefined],
  ["holds up its host's drain", { ...running, isEvacuating: true }, undefined],
])("says why and until when it keeps a machine that %s, if it does", (_, observation, cause) => {
  const claim = buildClaim({ metadata: { annotations: kept, deletionTimestamp } });
  const message = `kept until ${SOON}, and counts against its pool's limits. ${cause} To destroy the machine now, run: kubectl`;
  expect(buildKeptStatus(claim, Date.parse(SOON), observation)).toEqual(
    cause && { phase: "Failed", reason: "JoinTimeout", message: expect.stringContaining(message) },
  );
});
