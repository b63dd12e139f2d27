import type { MachineClaim } from "@nodeyard/types";
import { expect, it } from "vitest";
import { diagnoseBlockers, diagnoseClaim } from "./machine.ts";

const running = { conditions: [{ type: "Ready", status: "True" }] };
const joinFailure = { step: "join", reason: "ClockWrong", message: "The clock is wrong." };
const outage = { reason: "ProviderNotResponding", message: "It is dead.", fix: "" };
const buildClaim = (status: object, metadata = {}) =>
  ({ metadata: { namespace: "team", name: "m", ...metadata }, status }) as MachineClaim;
const buildDeleted = (annotations: Record<string, string>, status = {}) =>
  buildClaim(status, {
    deletionTimestamp: "2030-01-01T00:00:00Z",
    annotations: Object.fromEntries(Object.entries(annotations).map(([key, value]) => [`nodeyard.dev/${key}`, value])),
  });

it.each<[string, MachineClaim, string, RegExp]>([
  ["is being built", buildClaim({ phase: "Pending", reason: "Retrying", message: "503" }), "Retrying", /503/],
  ["has a failed join", buildClaim({ ...running, stage: "Booting", joinFailure }), "JoinFailed", /join \(ClockWrong\)/],
  ["has joined", buildClaim({ ...running, stage: "Joined" }), "NodeNotReady", /not ready yet/],
  ["became Ready after a failed try", buildClaim({ ...running, stage: "Ready", joinFailure }), "MachineReady", /Ready/],
  ["has stopped working", buildClaim({ ...running, stage: "NotReady" }), "NodeUnhealthy", /no longer/],
  ["is drained", buildClaim({ ...running, stage: "Draining" }), "Removing", /being drained/],
  ["is given up", buildDeleted({ failure: "JoinTimeout" }), "GivenUp", /JoinTimeout/],
  [
    "is kept",
    buildDeleted({ failure: "JoinTimeout", "keep-until": "2030" }, { message: "Until 2030." }),
    "Kept",
    /Until 2030/,
  ],
  [
    "cannot be destroyed",
    buildDeleted({ failure: "X" }, { reason: "DestroyFailed", message: "403" }),
    "DestroyFailed",
    /403/,
  ],
])("a claim whose machine %s", (_, claim, ...[reason, cause]) => {
  expect(diagnoseClaim(claim, undefined)).toMatchObject({ reason, cause: expect.stringMatching(cause) });
});

it("shows an outage in place of a stage that may be old, and not of a final failure", () => {
  expect(diagnoseClaim(buildClaim({ ...running, stage: "Ready" }), outage).reason).toBe("ProviderNotResponding");
  expect(diagnoseClaim(buildClaim({ phase: "Failed", reason: "OutOfStock" }), outage).reason).toBe("OutOfStock");
});

it("names three blockers, and counts the rest", () => {
  const blockers = ["a", "b", "c", "d", "e"].map((name) => ({ pod: `n/${name}`, reason: "DoNotDisrupt" as const }));
  expect(diagnoseBlockers("DrainBlocked", "", blockers)?.cause).toMatch(/^It stays .*n\/c [^;]*; 2 more pods/);
});
