import { expect, it } from "vitest";
import { computeStage } from "./machine-stage.ts";
import { ClaimAnnotation, type MachineClaim } from "./resources/machine-claim.ts";

const at = (minute: number) => `2026-01-01T00:0${minute}:00Z`;
const NOW = 9;
type Notes = Partial<Record<keyof typeof ClaimAnnotation | "deleted", string>>;

function buildClaim({ deleted, ...notes }: Notes, status: object | undefined): MachineClaim {
  const entries = Object.entries(notes).map(([key, value]) => [ClaimAnnotation[key as "failure"], value]);
  const metadata = { name: "m", creationTimestamp: at(0), deletionTimestamp: deleted };
  return { metadata: { ...metadata, annotations: Object.fromEntries(entries) }, status } as MachineClaim;
}

const runs = { phase: "Available", conditions: [{ type: "Ready", status: "True", lastTransitionTime: at(1) }] };
const evacuates = { ...runs, conditions: [{ type: "Evacuating", status: "True", lastTransitionTime: at(5) }] };
const ready = { registeredSince: at(2), drainTimeout: "1h", nodeStage: "Ready", nodeStageSince: at(3) };
const deleted = { ...ready, deleted: at(6) };

it.each<[string, Notes, object | undefined, string, number]>([
  ["no provider has seen", {}, undefined, "Building", 0],
  ["runs, and has no node", {}, runs, "Booting", 1],
  ["was switched off before it joined", {}, { phase: "Pending", stage: "Booting", stageSince: at(1) }, "Booting", 1],
  ["has registered", { registeredSince: at(2) }, runs, "Joined", 2],
  ["is Ready", ready, runs, "Ready", 3],
  ["is Ready again", ready, { ...runs, stage: "Ready", stageSince: at(2) }, "Ready", 3],
  ["has a time from the future", { ...ready, nodeStageSince: "2030-01-01T00:00:00Z" }, runs, "Ready", NOW],
  ["has a time before its last stage", ready, { ...runs, stage: "Joined", stageSince: at(4) }, "Ready", 4],
  ["has a note that is no stage", { nodeStage: "Fine" }, runs, "Booting", 1],
  ["must leave its host", ready, evacuates, "Draining", 5],
  ["is deleted", deleted, runs, "Draining", 6],
  ["is deleted and drained", { ...deleted, skipDrain: "true" }, runs, "Deleting", 6],
  ["is deleted with no node", { deleted: at(6), drainTimeout: "1h" }, runs, "Deleting", 6],
  ["is past its drain's deadline", deleted, { reason: "Destroying", stage: "Draining" }, "Deleting", NOW],
  ["is drained before it is kept", { ...deleted, failure: "InitTimeout", keepUntil: at(8) }, runs, "Draining", 6],
  ["is lost", ready, { phase: "Failed" }, "Failed", NOW],
  ["timed out", { failure: "JoinTimeout" }, runs, "Failed", NOW],
  ["is kept for a look", { deleted: at(6), failure: "JoinTimeout", keepUntil: at(8) }, runs, "Failed", NOW],
  [
    "was kept for a look",
    { deleted: at(6), keepUntil: at(8) },
    { reason: "Destroying", stage: "Failed" },
    "Deleting",
    NOW,
  ],
])("a machine that %s", (_, notes, status, ...[stage, since]) => {
  expect(computeStage(buildClaim(notes, status), Date.parse(at(NOW)))).toEqual({ stage, stageSince: at(since) });
});
