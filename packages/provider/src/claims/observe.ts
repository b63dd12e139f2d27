import type { ReconcileResult } from "@nodeyard/kube";
import {
  type Condition,
  EVACUATING,
  findCondition,
  getNotReadySince,
  type MachineClaim,
  type Phase,
  type StatusUpdate,
} from "@nodeyard/types";
import type { Observation } from "../back-end.ts";
import type { Context, NamedBackEnd } from "../context.ts";
import { recordObservation } from "../usage/life-cycle.ts";
import { toMachine } from "./record.ts";
import { type StatusDetails, updateStatus } from "./status.ts";
import { buildStoppedCondition, failIfStopped, isOff } from "./stopped.ts";

/** A machine that has vanished is not built again: its token has been used, and its node belongs to the old one. */
const PHASES: Record<Observation["state"], Phase> = {
  starting: "Pending",
  running: "Available",
  stopped: "Pending",
  failed: "Failed",
  absent: "Failed",
};

export async function observe(
  context: Context,
  claim: MachineClaim,
  { backEnd }: NamedBackEnd,
): Promise<ReconcileResult> {
  const location = claim.status?.location;
  if (!location) return undefined;
  const observation = failIfStopped(claim, await backEnd.observe(toMachine(claim, location)), Date.now());
  const { state, reason, message } = observation;
  if (PHASES[state] !== "Failed") return reportObservation(context, claim, observation);
  const joinFailure = await context.bootLogs.captureFailure(claim, backEnd, { reason, message });
  return reportObservation(context, claim, observation, { joinFailure });
}

export async function reportObservation(
  context: Context,
  claim: MachineClaim,
  observation: Observation,
  more: StatusDetails = {},
): Promise<ReconcileResult> {
  await recordObservation(context, claim, observation.state);
  const { summary, details, afterMs } = buildObservedStatus(claim, observation);
  await updateStatus(context, claim, summary, { ...details, ...more });
  return { afterMs };
}

export function buildObservedStatus(
  claim: MachineClaim,
  observation: Observation,
): { summary: StatusUpdate; details: StatusDetails; afterMs: number } {
  const { state, reason, message, addresses, power, bootId = claim.status?.bootId, isEvacuating } = observation;
  const conditions: Condition[] = [{ type: "Provisioned", status: "True", reason: "Built" }];
  if (isEvacuating || findCondition(claim, EVACUATING)) {
    conditions.push({ type: EVACUATING, status: isEvacuating ? "True" : "False", reason });
  }
  conditions.push(...buildStoppedCondition(claim, observation));
  return {
    summary: { phase: PHASES[state], reason, message, conditions },
    details: { addresses, power, bootId, providerID: claim.status?.providerID ?? observation.providerId },
    afterMs: computePollMs(claim, observation),
  };
}

function computePollMs(claim: MachineClaim, observation: Observation): number {
  if (observation.state === "starting" || observation.isUnsettled) return 5000;
  if (getNotReadySince(claim) === undefined) return 60_000;
  return isOff(observation) ? 5000 : 10_000;
}
