import { expect, it } from "vitest";
import { buildReportStatus, type PoolFacts, type PoolObservation } from "./report-status.ts";

const observation: PoolObservation = { status: { phase: "Available", reason: "Ready", message: "" } };
const crashing: PoolObservation = { status: { phase: "Failed", reason: "KarpenterCrashing", message: "" } };
const buildFailure = (time: string) => ({ time, reason: "JoinTimeout", streak: { machines: 2, since: time } });
const [recent, old] = [buildFailure("2026-01-01T11:30:00Z"), buildFailure("2026-01-01T10:00:00Z")];

it.each<[PoolFacts, string, string]>([
  [{}, "Pending", "Starting"],
  [{ observation }, "Available", "Ready"],
  [{ observation, blocker: { reason: "TenantUnreachable", message: "" } }, "Failed", "TenantUnreachable"],
  [{ observation: crashing, lastFailure: recent }, "Failed", "KarpenterCrashing"],
  [{ observation, lastFailure: recent }, "Failed", "MachinesFailing"],
  [{ observation, lastFailure: { ...recent, streak: undefined } }, "Available", "Ready"],
  [{ observation, lastFailure: old }, "Available", "Ready"],
  [{ observation, lastFailure: old, hasStartingMachine: true }, "Failed", "MachinesFailing"],
  [{ observation: { ...observation, unusable: "InBackoff" } }, "Pending", "InBackoff"],
  [{ observation: { ...observation, unusable: "NoUsableType" } }, "Failed", "NoUsableType"],
])("reports %j as %s, %s", (facts, phase, reason) => {
  expect(buildReportStatus(facts, Date.parse("2026-01-01T12:00:00Z"))).toMatchObject({ phase, reason });
});
