// When a machine that its infrastructure reports as stopped is given up.
import {
  ClaimAnnotation,
  type Condition,
  findCondition,
  getNotReadySince,
  MACHINE_STOPPED,
  type MachineClaim,
} from "@nodeyard/types";
import type { Observation } from "../back-end.ts";

/** A condition of a claim. Its time is when the machine was first seen off. */
const STOPPED = "Stopped";

/** Some infrastructures show a machine as stopped in the middle of a restart, and do not say that it will start. */
export const STOP_CONFIRMATION_MS = 15_000;

export function isOff({ state, power, isUnsettled }: Observation): boolean {
  return state === "stopped" && power !== "On" && !isUnsettled;
}

/** None for a machine that has never been off. Without an observation, the wait starts again. */
export function buildStoppedCondition(claim: MachineClaim, observation: Observation | undefined): Condition[] {
  if (observation && (isOff(observation) || observation.reason === MACHINE_STOPPED))
    return [{ type: STOPPED, status: "True", reason: observation.reason }];
  return findCondition(claim, STOPPED) ? [{ type: STOPPED, status: "False", reason: observation?.reason }] : [];
}

/** Turns the observation into a failure once the machine has stayed off, and its node is not Ready. */
export function failIfStopped(claim: MachineClaim, observation: Observation, nowMs: number): Observation {
  const isKept = claim.metadata.annotations?.[ClaimAnnotation.keepStopped] === "true";
  if (!isOff(observation) || getNotReadySince(claim) === undefined || isKept) return observation;
  const { status, lastTransitionTime } = findCondition(claim, STOPPED) ?? {};
  const seenForMs = status === "True" && lastTransitionTime ? nowMs - Date.parse(lastTransitionTime) : 0;
  if (Math.max(seenForMs, observation.stoppedForMs ?? 0) < STOP_CONFIRMATION_MS) return observation;
  const message = `The machine has stayed off (${observation.reason}) and its node is not Ready, so it is destroyed and replaced.`;
  return { ...observation, state: "failed", reason: MACHINE_STOPPED, message };
}
