// A pool's last failure follows from the changes to its claims, so no launch or deletion does any work for it.
import { getAnnotation, sanitizeReason } from "@nodeyard/auto-nodes/pools";
import {
  computeStage,
  formatTimestamp,
  getProviderIdProblem,
  isDeleting,
  isRefused,
  isStarting,
  type MachineClaim,
  type PoolFailure,
  PROVIDER_ID_PROBLEMS,
} from "@nodeyard/types";
import { limitText } from "../limit-text.ts";
import { getFailureReason } from "../machines/claim.ts";

/** Claims that were created within this time count as one burst. */
const BURST_MS = 5000;

/** `before` is undefined for a claim that is seen for the first time, as all are after a restart. */
export function applyClaimChange(
  last: PoolFailure | undefined,
  { before, after }: { before?: MachineClaim; after: MachineClaim },
  nowMs: number,
): PoolFailure | undefined {
  const [earlier, cause] = [before && findCause(before), findCause(after)];
  if (!cause) return last;
  const { name: claim, creationTimestamp: claimedAt } = after.metadata;
  // Its provider's message is replaced once the claim is deleted.
  if (last?.claim === claim) return { ...last, reason: cause.reason, message: cause.message ?? last.message };
  const isKnown = before ? earlier : isDeleting(after) || (claimedAt ?? "") <= (last?.claimedAt ?? "");
  if (isKnown) return last;

  const time = formatTimestamp(new Date(nowMs));
  const { machines = 0, since = time } = last?.streak ?? {};
  // A refusal builds nothing, and a machine that has worked says nothing about the next.
  const isFailedStart = !isRefused(after) && (isStarting(after) || cause.reason === "InitTimeout");
  const streak = isFailedStart ? { machines: machines + 1, since } : last?.streak;
  return { time, ...cause, type: after.spec.typeRef, claim, claimedAt, streak };
}

/** What is left of a failure, given the pool's machines that are Ready. */
export function applySuccesses(last: PoolFailure, claims: MachineClaim[], nowMs: number): PoolFailure | undefined {
  const ready = claims.filter((claim) => computeStage(claim, nowMs).stage === "Ready").map(({ metadata }) => metadata);
  const isReadySince = (time = last.time, marginMs = 0): boolean =>
    ready.some(({ creationTimestamp = "" }) => Date.parse(creationTimestamp) >= Date.parse(time) - marginMs);
  if (isReadySince(last.time) || ready.some(({ name }) => name === last.claim)) return undefined;
  return isReadySince(last.claimedAt, BURST_MS) ? { ...last, streak: undefined } : last;
}

function findCause(claim: MachineClaim): Pick<PoolFailure, "reason" | "message"> | undefined {
  const { phase, message } = claim.status ?? {};
  const joinFailure = isStarting(claim) ? claim.status?.joinFailure : undefined;
  const reason =
    getAnnotation(claim, "failure") ?? (phase === "Failed" ? getFailureReason(claim) : joinFailure?.reason);
  if (!reason) return undefined;
  // That the machine runs, or is being removed, is no cause.
  const fromProvider = phase === "Available" || isDeleting(claim) ? undefined : message;
  const problem = reason === "JoinTimeout" ? getProviderIdProblem(claim) : undefined;
  if (problem) return { reason, message: `${problem}: ${PROVIDER_ID_PROBLEMS[problem].cause}` };
  const text = joinFailure
    ? `The join failed at ${joinFailure.step} (${joinFailure.reason}): ${joinFailure.message}`
    : fromProvider;
  return { reason: sanitizeReason(reason, "Failed"), message: text && limitText(text) };
}
