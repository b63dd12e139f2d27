// A pool's phase on the host. Its MachineClass stays Ready while machines fail, so that Karpenter tries again.
import type { PoolFailure, PoolReport, StatusUpdate } from "@nodeyard/types";
import type { NotReadyReason } from "../not-ready-reason.ts";

/** With no new attempt for this long, nothing says that the cause is still there. */
const FAILING_FOR_MS = 3_600_000;

export type ReportStatus = Pick<PoolReport, "phase" | "reason" | "message" | "since">;

/** What the pool controller found last. */
export interface PoolObservation extends Pick<PoolReport, "cluster" | "settings" | "types" | "backoffs"> {
  status: Pick<StatusUpdate, "phase" | "reason" | "message">;
  /** Why none of its types can be launched, unless they are only full. */
  unusable?: "InBackoff" | "NoUsableType";
}

export interface PoolFacts {
  /** Why the shim cannot serve this pool, or any. */
  blocker?: NotReadyReason & { since?: string };
  observation?: PoolObservation;
  lastFailure?: PoolFailure;
  hasStartingMachine?: boolean;
}

export const STARTING = "Starting";

export function buildReportStatus(facts: PoolFacts, nowMs: number): ReportStatus {
  const { blocker, observation, lastFailure, hasStartingMachine } = facts;
  if (blocker) return { phase: "Failed", ...blocker };
  if (!observation)
    return { phase: "Pending", reason: STARTING, message: "Its shim is starting, and has not read the tenant yet." };
  const { phase, reason, message } = observation.status;
  if (phase === "Failed") return { phase, reason, message };

  if (lastFailure?.streak && (hasStartingMachine || nowMs - Date.parse(lastFailure.time) < FAILING_FOR_MS)) {
    const { machines, since } = lastFailure.streak;
    const subject = machines === 1 ? "Its last machine" : `Its last ${machines} machines`;
    return { phase: "Failed", reason: "MachinesFailing", message: `${subject} did not become Ready.`, since };
  }
  if (phase === "Available" && observation.unusable === "InBackoff")
    return { phase: "Pending", reason: "InBackoff", message: "No machine is claimed until a back-off ends." };
  if (phase === "Available" && observation.unusable) return { phase: "Failed", reason: observation.unusable, message };
  return { phase, reason, message };
}
