import { expect, it } from "vitest";
import { APPLIED, type StageStatus, summarizeStages } from "./status.ts";

it("an environment with no stages is available", () => {
  expect(summarizeStages([])).toEqual({
    summary: { phase: "Available", reason: "Applied", message: "Machines can be built in it.", conditions: [] },
    afterMs: 300_000,
  });
});

it.each<[StageStatus, number]>([
  [{ phase: "Available", reason: "NotGranted", message: "Left out." }, 300_000],
  [{ phase: "Failed", reason: "ApplyFailed", message: "It failed.", afterMs: 7 }, 7],
])("the last stage decides the status: %j", (status, afterMs) => {
  const { phase, reason, message } = status;
  const conditions = [
    { type: "Provisioned", status: "True", reason: "Applied" },
    { type: "KubernetesProvisioned", status: "False", reason },
  ];
  expect(
    summarizeStages([
      ["infrastructure", APPLIED],
      ["kubernetes", status],
    ]),
  ).toEqual({ summary: { phase, reason, message, conditions }, afterMs });
});
