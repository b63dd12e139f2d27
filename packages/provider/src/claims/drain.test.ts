import { ClaimAnnotation, type Labels, type MachineClaim } from "@nodeyard/types";
import { expect, it } from "vitest";
import { buildClaim } from "../test-fixtures.ts";
import { getDrainDeadline } from "./drain.ts";

const deletionTimestamp = "2026-01-01T00:00:00Z";
const { drainTimeout, skipDrain, nodeClaim } = ClaimAnnotation;
const asks = { [drainTimeout]: "90s" };

it.each<[string, Labels, MachineClaim["status"], number | undefined]>([
  ["asks for a drain", asks, {}, 90_000],
  ["is being drained", asks, { phase: "Pending", reason: "Draining" }, 90_000],
  ["comes from a shim that never reports a drain", { [nodeClaim]: "workers-abcde" }, {}, undefined],
  ["is drained", { ...asks, [skipDrain]: "true" }, {}, undefined],
  ["is not to be skipped", { ...asks, [skipDrain]: "false" }, {}, 90_000],
  ["has failed", asks, { phase: "Failed" }, undefined],
  ["is already being destroyed", asks, { phase: "Pending", reason: "Destroying" }, undefined],
  ["could not be destroyed", asks, { phase: "Pending", reason: "DestroyFailed" }, undefined],
  ["has a timeout of over a year", { [drainTimeout]: "9000h" }, {}, 31_536_000_000],
  ["has a mistyped timeout", { [drainTimeout]: "soon" }, {}, 600_000],
])("keeps the machine of a deleted claim that %s for the right time", (_, annotations, status, waitMs) => {
  const claim = buildClaim({ metadata: { annotations, deletionTimestamp }, status });
  expect(getDrainDeadline(claim)).toBe(waitMs && Date.parse(deletionTimestamp) + waitMs);
});
