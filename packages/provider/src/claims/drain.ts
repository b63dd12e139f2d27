// A deleted claim's machine keeps running while the shim drains its node. The provider enforces the deadline,
// so that it holds whatever the tenant does, and also when the shim has been uninstalled.
import { ClaimAnnotation, formatTimestamp, isBeingDestroyed, type MachineClaim, parseDuration } from "@nodeyard/types";

/** For an annotation that was mistyped by hand. */
const FALLBACK_TIMEOUT_MS = 10 * 60_000;
const MAX_TIMEOUT_MS = 365 * 86_400_000;

/** Until when the machine is kept. Only a shim that reports the end of a drain asks for one. */
export function getDrainDeadline(claim: MachineClaim): number | undefined {
  const { metadata, status } = claim;
  const { annotations = {}, deletionTimestamp } = metadata;
  const timeout = annotations[ClaimAnnotation.drainTimeout];
  if (timeout === undefined || !deletionTimestamp || annotations[ClaimAnnotation.skipDrain] === "true")
    return undefined;
  if (status?.phase === "Failed" || isBeingDestroyed(claim)) return undefined;
  return Date.parse(deletionTimestamp) + parseDrainTimeout(timeout);
}

function parseDrainTimeout(timeout: string): number {
  try {
    return Math.min(parseDuration(timeout), MAX_TIMEOUT_MS);
  } catch {
    return FALLBACK_TIMEOUT_MS;
  }
}

export function describeDrain(claim: MachineClaim, deadline: number): string {
  return `Waiting until ${formatTimestamp(new Date(deadline))} for the shim of tenant ${claim.spec.tenant} to drain the node. ${describeSkip(claim)}`;
}

export function describeSkip({ metadata: { namespace, name } }: MachineClaim): string {
  return `To destroy the machine now, run: kubectl annotate machineclaim --namespace ${namespace} ${name} --overwrite ${ClaimAnnotation.skipDrain}=true`;
}
