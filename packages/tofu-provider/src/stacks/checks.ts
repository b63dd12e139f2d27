// When the cloud is asked about a machine whose node is not Ready.
import type { Check, StackFields } from "./record.ts";

/** Also from one time that the node is not Ready to the next, so flipping it gains a tenant nothing. */
const MIN_INTERVAL_MS = 10_000;
const MAX_INTERVAL_MS = 60_000;
/** By then repair has had its turn, and the node is one that somebody keeps. */
const SLOW_AFTER_MS = 30 * 60_000;
const SLOW_INTERVAL_MS = 10 * 60_000;
/** Ends the attempts of a runner that keeps dying, once nobody asks any more. */
const EXPIRY_MS = 10 * 60_000;

function isApplied({ order, applied }: StackFields): boolean {
  return order?.goal === "apply" && applied?.run === order.run && !applied.failure;
}

export function hasPendingCheck(stack: StackFields, now: number): boolean {
  const { check, checked } = stack;
  return !!check && check.run !== checked?.run && isApplied(stack) && now - Date.parse(check.at) < EXPIRY_MS;
}

/** Undefined if none is due. The longer that the node has not been Ready, the less often. */
export function buildNextCheck(stack: StackFields, notReadySince: string, now: number): Check | undefined {
  const { check, checked } = stack;
  if (!isApplied(stack) || hasPendingCheck(stack, now) || checked?.state === "unsupported") return undefined;
  const notReadyMs = checked?.notReadySince === notReadySince ? now - Date.parse(notReadySince) : 0;
  const intervalMs =
    notReadyMs > SLOW_AFTER_MS
      ? SLOW_INTERVAL_MS
      : Math.min(Math.max(notReadyMs / 4, MIN_INTERVAL_MS), MAX_INTERVAL_MS);
  if (checked && now - Date.parse(checked.at) < intervalMs) return undefined;
  return { run: (check?.run ?? 0) + 1, at: new Date(now).toISOString(), notReadySince };
}
