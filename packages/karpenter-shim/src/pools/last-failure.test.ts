import type { MachineClaim, PoolFailure } from "@nodeyard/types";
import { expect, it } from "vitest";
import { DELETED, fakeClaim } from "../test-fixtures.ts";
import { applyClaimChange, applySuccesses } from "./last-failure.ts";

const at = (minute: number) => `2026-01-01T00:0${minute}:00Z`;
const now = Date.parse(at(9));
const buildClaim = (annotations: object = {}, status: object = {}, metadata: object = {}): MachineClaim =>
  fakeClaim({
    annotations,
    status: { phase: "Available", message: "It runs.", ...status },
    metadata: { creationTimestamp: at(4), ...metadata },
  });
const timedOut = { failure: "JoinTimeout" };
const failed = { phase: "Failed", reason: "NoImage", message: "No image." };
const refused = { ...failed, conditions: [{ type: "Admitted", status: "False", reason: "OutOfStock" }] };
const joinFailure = { step: "dns", reason: "NoDns", message: "No\u001banswer." };
const last: PoolFailure = {
  time: at(3),
  reason: "JoinTimeout",
  claim: "old",
  claimedAt: at(1),
  streak: { machines: 1, since: at(3) },
};

it.each<[string, MachineClaim, reason: string, message: string | undefined, machines: number]>([
  ["times out", buildClaim(timedOut), "JoinTimeout", undefined, 2],
  ["times out unbuilt", buildClaim(timedOut, { phase: "Pending", message: "No disk." }), "JoinTimeout", "No disk.", 2],
  ["reports its join", buildClaim({}, { joinFailure }), "NoDns", "The join failed at dns (NoDns): No answer.", 2],
  ["cannot be built", buildClaim({}, failed), "NoImage", "No image.", 2],
  ["is refused", buildClaim({}, refused), "OutOfStock", "No image.", 1],
  ["fails after it worked", buildClaim({ nodeStage: "Ready" }, failed), "NoImage", "No image.", 1],
])("records a machine that %s", (_, after, ...[reason, message, machines]) => {
  expect(applyClaimChange(last, { before: buildClaim(), after }, now)).toEqual({
    time: at(9),
    reason,
    message,
    type: "small",
    claim: "m",
    claimedAt: at(4),
    streak: { machines, since: at(3) },
  });
});

it.each<[string, MachineClaim | undefined, MachineClaim]>([
  ["works", buildClaim(), buildClaim()],
  ["is Ready, although its script failed", buildClaim(), buildClaim({ nodeStage: "Ready" }, { joinFailure })],
  ["had failed before this change", buildClaim(timedOut), buildClaim(timedOut)],
  ["an earlier leader deleted", undefined, buildClaim(timedOut, {}, DELETED)],
  ["is older than the last failure's", undefined, buildClaim(timedOut, {}, { creationTimestamp: at(0) })],
])("records nothing for a machine that %s", (_, before, after) => {
  expect(applyClaimChange(last, { before, after }, now)).toBe(last);
});

it("keeps the provider's message while the failed claim is destroyed", () => {
  const after = buildClaim(timedOut, { phase: "Pending", message: "Shutting down." }, { name: "old", ...DELETED });
  expect(applyClaimChange({ ...last, message: "No disk." }, { after }, now)).toEqual({ ...last, message: "No disk." });
});

it.each([
  ["is older", "Ready", { creationTimestamp: at(0) }, last],
  ["is of the same burst", "Ready", { creationTimestamp: at(1) }, { ...last, streak: undefined }],
  ["is newer", "Ready", {}, undefined],
  ["is newer, and has only joined", "Joined", {}, last],
  ["is the one that was given up", "Ready", { name: "old", creationTimestamp: at(1) }, undefined],
])("what is left of a failure beside a machine that %s", (_, nodeStage, metadata, expected) => {
  expect(applySuccesses(last, [buildClaim({ nodeStage }, {}, metadata)], now)).toEqual(expected);
});
