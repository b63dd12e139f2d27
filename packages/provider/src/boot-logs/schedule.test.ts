import { ClaimAnnotation, type MachineClaim } from "@nodeyard/types";
import { expect, it } from "vitest";
import { buildClaim } from "../test-fixtures.ts";
import { getBootState, getFailure, getReadTime, type LastRead } from "./schedule.ts";

const at = (seconds: number) => new Date(seconds * 1000).toISOString();
interface Given {
  notes?: Partial<Record<keyof typeof ClaimAnnotation, string>>;
  status?: MachineClaim["status"];
  isDeleting?: boolean;
}

/** Its machine was built at second 0. */
function build({ notes = {}, status, isDeleting }: Given): MachineClaim {
  const annotations = Object.fromEntries(
    Object.entries(notes).map(([key, value]) => [ClaimAnnotation[key as keyof typeof notes], value]),
  );
  const conditions = [{ type: "Provisioned", status: "True" as const, lastTransitionTime: at(0) }];
  return buildClaim({ metadata: { annotations, generation: 2 }, status: { conditions, ...status }, isDeleting });
}

const registered = { registeredSince: at(5) };
const givenUp = { failure: "JoinTimeout" };

it.each<[Given, string]>([
  [{}, "booting"],
  [{ notes: registered }, "booting"],
  [{ notes: { ...registered, nodeStage: "Ready" } }, "ready"],
  [{ notes: { ...registered, nodeStage: "NotReady" } }, "ready"],
  [{ notes: { ...registered, nodeStage: "Draining" } }, "leaving"],
  [{ notes: { ...registered, nodeStage: "Draining", ...givenUp } }, "failed"],
  [{ notes: { nodeStage: "Ready" }, status: { phase: "Failed" } }, "failed"],
])("a claim with %j is %s", (given, state) => {
  expect(getBootState(build(given))).toBe(state);
});

it.each<[Given, object | undefined]>([
  [{ status: { message: "runs" } }, undefined],
  [{ status: { phase: "Failed", reason: "Lost", message: "gone" } }, { reason: "Lost", message: "gone" }],
  [
    { notes: givenUp, isDeleting: true, status: { message: "runs", observedGeneration: 1 } },
    { reason: "JoinTimeout", message: "runs" },
  ],
  [
    { notes: givenUp, isDeleting: true, status: { message: "drains", observedGeneration: 2 } },
    { reason: "JoinTimeout" },
  ],
])("the failure of a claim with %j", (given, failure) => {
  expect(getFailure(build(given))).toEqual(failure);
});

const readAt = (seconds: number, rest: Partial<LastRead> = {}): LastRead => ({
  at: seconds * 1000,
  state: "booting",
  hasStarted: true,
  ...rest,
});
const booting = { status: { stage: "Booting" as const, stageSince: at(300) } };
const kept = { notes: { ...givenUp, keepUntil: at(99_000) }, isDeleting: true };

it.each<[string, Given, LastRead | undefined, number, number | undefined]>([
  ["is just built", {}, undefined, 1, 60],
  ["is not built", { status: { conditions: [] } }, undefined, 100, undefined],
  ["started late", booting, undefined, 301, 360],
  ["had not started at the last read", booting, readAt(200, { hasStarted: false }), 301, 360],
  ["was read once", {}, readAt(60), 61, 80],
  ["is older", {}, readAt(200), 201, 250],
  ["is much older", {}, readAt(4000), 4001, 4120],
  ["has shown no node for hours", {}, undefined, 8000, undefined],
  ["has finished its script", {}, readAt(60, { isJoined: true }), 61, undefined],
  ["is Ready", { notes: { nodeStage: "Ready" } }, undefined, 100, undefined],
  ["has just been given up", { notes: givenUp }, readAt(60), 61, 61],
  ["is about to be destroyed", { notes: givenUp, isDeleting: true }, undefined, 61, undefined],
  ["is kept", kept, readAt(9000, { state: "failed" }), 9001, 9120],
  ["is kept no longer", kept, undefined, 99_001, undefined],
])("the next read of a machine that %s", (_, given, last, ...[now, expected]) => {
  expect(getReadTime(build(given), { last, slowBootMs: 60_000, now: now * 1000 })).toBe(expected && expected * 1000);
});
