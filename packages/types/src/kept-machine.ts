// A pool can keep one machine that failed to start, for a look. Its claim is deleted, and its provider waits.
import { ClaimAnnotation, type MachineClaim } from "./resources/machine-claim.ts";

export const MAX_KEEP_HOURS = 168;
/** The drain timeout of a kept machine that has no pods left. `skipDrain` would destroy it. */
export const DRAINED_TIMEOUT = "0s";

/** The shim has chosen it, and nobody has asked to destroy it now. */
export function isMarkedToKeep({ metadata: { annotations = {} } }: MachineClaim): boolean {
  return annotations[ClaimAnnotation.keepUntil] !== undefined && annotations[ClaimAnnotation.skipDrain] !== "true";
}

/**
 * Until when a deleted claim's machine is kept. Undefined until its node is drained, so a machine whose pods do not
 * leave is destroyed at the drain's deadline like any other. A time that is mistyped or too late counts as the latest.
 */
export function getKeepDeadline(claim: MachineClaim): number | undefined {
  const { annotations = {}, deletionTimestamp } = claim.metadata;
  const isDrained = (annotations[ClaimAnnotation.drainTimeout] ?? DRAINED_TIMEOUT) === DRAINED_TIMEOUT;
  if (!deletionTimestamp || !isDrained || !isMarkedToKeep(claim)) return undefined;
  const latest = Date.parse(deletionTimestamp) + MAX_KEEP_HOURS * 3_600_000;
  return Math.min(Date.parse(annotations[ClaimAnnotation.keepUntil] ?? "") || latest, latest);
}
