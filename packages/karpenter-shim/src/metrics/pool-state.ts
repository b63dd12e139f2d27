// What the gauges say of one pool, from its claims.
import { getAnnotation } from "@nodeyard/auto-nodes/pools";
import {
  computeStage,
  type DrainBlocker,
  EVACUATING,
  findCondition,
  getDrainBlockers,
  isHoldingHostDrain,
  type MachineClaim,
  type MachineStage,
} from "@nodeyard/types";

export const DRAIN_BLOCKER_REASONS: DrainBlocker["reason"][] = ["PodDisruptionBudget", "DoNotDisrupt", "Terminating"];

/** Not the one in its status, which is missing or old while its provider is away. */
export function getStage(claim: MachineClaim): MachineStage {
  return computeStage(claim, Date.now()).stage;
}

/** The longest that any of the machines has been in its stage. The time for which one is kept for a look does not count. */
export function computeStageAgeSeconds(claims: MachineClaim[], now: number): number {
  return computeMaxAgeSeconds(claims, now, (claim) => {
    const since = Date.parse(computeStage(claim, now).stageSince);
    return Math.max(since, Date.parse(getAnnotation(claim, "keepUntil") ?? "") || 0);
  });
}

/** The longest that a host's drain has waited for one of the machines to leave. */
export function computeEvacuationAgeSeconds(claims: MachineClaim[], now: number): number {
  return computeMaxAgeSeconds(claims, now, (claim) => {
    const since = isHoldingHostDrain(claim) ? findCondition(claim, EVACUATING)?.lastTransitionTime : undefined;
    return Date.parse(since ?? "");
  });
}

export function countBlockedDrains(claims: MachineClaim[], reason: DrainBlocker["reason"]): number {
  const isBlocked = (claim: MachineClaim): boolean => getDrainBlockers(claim).some((each) => each.reason === reason);
  return claims.filter((claim) => getStage(claim) === "Draining" && isBlocked(claim)).length;
}

/** Machines that are still starting, and whose join script has reported a failure. */
export function countFailingJoins(claims: MachineClaim[]): number {
  return claims.filter((claim) => claim.status?.joinFailure && ["Building", "Booting"].includes(getStage(claim)))
    .length;
}

function computeMaxAgeSeconds(claims: MachineClaim[], now: number, getStart: (claim: MachineClaim) => number): number {
  return claims.reduce((max, claim) => Math.max(max, Math.floor((now - getStart(claim)) / 1000) || 0), 0);
}
