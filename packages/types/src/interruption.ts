// A spot machine's notice that its cloud is about to take it back.
import { findCondition } from "./conditions.ts";
import { GROUP } from "./label-keys.ts";
import { ClaimAnnotation, EVACUATING, type MachineClaim } from "./resources/machine-claim.ts";
import { isSpot } from "./resources/node-type.ts";

/** On a Node, by which its machine reports a notice. The value names the cloud. */
export const INTERRUPTION_ANNOTATION = `${GROUP}/spot-interruption`;

/** With this reason, `isEvacuating` is a notice that the back end has learnt of itself. */
export const SPOT_INTERRUPTED = "SpotInterrupted";

/** As far as the host shows. A notice on the Node shows here once the shim has acted on it. */
export function isInterrupted(claim: MachineClaim): boolean {
  const { status, reason } = findCondition(claim, EVACUATING) ?? {};
  const hasDeadline = claim.metadata.annotations?.[ClaimAnnotation.interruptionDeadline] !== undefined;
  return (hasDeadline || (status === "True" && reason === SPOT_INTERRUPTED)) && isSpot(claim.spec);
}

/** The machine must leave its host, which waits for it. */
export function isHoldingHostDrain(claim: MachineClaim): boolean {
  return findCondition(claim, EVACUATING)?.status === "True" && !isInterrupted(claim);
}

export function describeInterruption(claim: MachineClaim): string {
  const deadline = claim.metadata.annotations?.[ClaimAnnotation.interruptionDeadline];
  return `Its cloud is taking the spot machine back.${deadline ? ` Its pods are stopped by ${deadline}.` : ""}`;
}
