// A machine's phase, reason and message. Its provider's own say only whether it runs.
import {
  ClaimAnnotation,
  describeDrainBlocker,
  describeInterruption,
  type DrainBlocker,
  EVACUATING,
  isConditionTrue,
  isDeleting,
  isHoldingHostDrain,
  isInterrupted,
  isStarting,
  type MachineClaim,
  type MachineStage,
  SPOT_INTERRUPTED,
} from "@nodeyard/types";
import { type StatusRow, summarizeStatus } from "./rows.ts";

type Cause = Pick<StatusRow, "reason" | "message">;

export function describeMachine(claim: MachineClaim, stage: MachineStage, blockers: DrainBlocker[]): StatusRow {
  const reported = summarizeStatus(claim);
  const { phase, ...cause } = { ...reported, ...findCause(claim, stage, blockers) };
  if (isDeleting(claim)) return { ...cause, phase: stage === "Failed" ? "Failed" : "Deleting" };
  if (stage === "Failed") return { ...cause, phase: "Failed" };
  if (phase !== "Available" || stage === "Ready") return { ...cause, phase };
  return { ...cause, phase: hasShim(claim) ? "Pending" : "Unknown" };
}

/** What says more than the provider's own reason and message. */
function findCause(claim: MachineClaim, stage: MachineStage, blockers: DrainBlocker[]): Cause {
  const { phase, message = "", joinFailure } = claim.status ?? {};
  const failure = claim.metadata.annotations?.[ClaimAnnotation.failure];
  if (isInterrupted(claim) && !isDeleting(claim))
    return { reason: SPOT_INTERRUPTED, message: describeInterruption(claim) };
  if (blockers.length > 0) return describeBlockedDrain(claim, blockers);
  if (joinFailure && stage !== "Deleting" && isStarting(claim)) {
    const { step, reason: cause, message: detail } = joinFailure;
    return { reason: "JoinFailed", message: `The join failed at ${step} (${cause}): ${detail}` };
  }
  if (stage === "Failed" && phase !== "Failed" && failure)
    return { reason: failure, message: `Its shim gave it up (${failure}).` };
  if (phase !== "Available" || isConditionTrue(claim, EVACUATING)) return {};
  if (!hasShim(claim)) return { message: `${message} No shim made this claim, so nothing reports whether it joined.` };
  if (stage === "Booting") return { reason: "NotJoined", message: `It has not joined yet. ${message}` };
  if (stage === "Joined") return { reason: "Initializing", message: `Its node cannot take pods yet. ${message}` };
  if (stage === "NotReady") return { reason: "NodeNotReady", message: `Its node is not Ready. ${message}` };
  return stage === "Draining" ? { reason: "Draining", message: "Its node is being drained." } : {};
}

function describeBlockedDrain(claim: MachineClaim, blockers: DrainBlocker[]): Cause {
  const { phase, reason, message = "" } = claim.status ?? {};
  const isHostWaiting = isHoldingHostDrain(claim);
  const waits = `${isHostWaiting ? "The host's" : "Its"} drain waits: ${blockers.map(describeDrainBlocker).join("; ")}.`;
  // The provider's message names the host that is being drained, the deadline of a deleted claim, or the failure.
  const text = isHostWaiting || reason === "Draining" || phase === "Failed" ? `${waits} ${message}` : waits;
  return { reason: isHostWaiting ? "HostDrainBlocked" : "DrainBlocked", message: text };
}

export function hasShim(claim: MachineClaim): boolean {
  return claim.metadata.annotations?.[ClaimAnnotation.nodeClaim] !== undefined;
}
