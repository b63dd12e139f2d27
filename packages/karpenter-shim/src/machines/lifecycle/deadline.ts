// When a machine that is still starting times out.
import type { Pool } from "@nodeyard/config/karpenter-shim";
import type { MachineClaim, NodeClaim } from "@nodeyard/types";
import { getMachinePhase } from "../phase.ts";
import type { PhaseClock } from "./phase-clock.ts";

export interface Deadline {
  at: number;
  timeoutMs: number;
  reason: "JoinTimeout" | "InitTimeout";
}

/** A machine that is still starting is checked at least this often. Most join before that, and so cost no write. */
export const SLOW_AFTER_MS = 60_000;
const MIN_CHECK_INTERVAL_MS = 250;
/** Only Karpenter marks a node as registered, so it must have run this long before a timeout counts. */
const CATCH_UP_MS = 60_000;

export function computeDeadline(
  claim: MachineClaim,
  nodeClaim: NodeClaim,
  { joinTimeout, initTimeout }: Pool,
  clock: PhaseClock,
): Deadline | undefined {
  const phase = getMachinePhase(claim, nodeClaim);
  if (phase === "joining")
    return { at: clock.getStart(claim, "joiningSince") + joinTimeout, timeoutMs: joinTimeout, reason: "JoinTimeout" };
  if (phase !== "initializing") return undefined;
  return { at: clock.getStart(claim, "registeredSince") + initTimeout, timeoutMs: initTimeout, reason: "InitTimeout" };
}

/** Zero or less once the machine has timed out. `observedMs` is how long Karpenter has had to mark its node. */
export function computeRemainingMs({ at, timeoutMs }: Deadline, observedMs: number, now: number): number {
  return Math.max(at - now, Math.min(timeoutMs, CATCH_UP_MS) - observedMs);
}

/** Also the time after which a machine counts as slow, which must come before Karpenter's repair. */
export function computeCheckIntervalMs({ timeoutMs }: Deadline, repairAfterMs: number): number {
  return Math.max(MIN_CHECK_INTERVAL_MS, Math.min(SLOW_AFTER_MS, timeoutMs / 4, repairAfterMs / 2));
}
