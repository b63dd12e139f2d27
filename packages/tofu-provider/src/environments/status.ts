import type { Condition, Phase, StatusUpdate } from "@nodeyard/types";
import type { EnvironmentStage } from "./templates.ts";

export interface StageStatus {
  phase: Phase;
  reason: string;
  message: string;
  afterMs?: number;
}

export const APPLIED: StageStatus = { phase: "Available", reason: "Applied", message: "" };

const CONDITIONS = { infrastructure: "Provisioned", kubernetes: "KubernetesProvisioned" };
const RESYNC_MS = 300_000;

/** Each stage gets a condition, and the last one that was reached decides the phase. */
export function summarizeStages(stages: [EnvironmentStage, StageStatus][]): { summary: StatusUpdate; afterMs: number } {
  const conditions = stages.map(([stage, { reason }]): Condition => ({
    type: CONDITIONS[stage],
    status: reason === "Applied" ? "True" : "False",
    reason,
  }));
  const { phase, reason, message, afterMs = RESYNC_MS } = stages.at(-1)?.[1] ?? APPLIED;
  return { summary: { phase, reason, message: message || "Machines can be built in it.", conditions }, afterMs };
}
