// An order is the provider's numbered request to apply or destroy a stack. It is pending until a result has its number.
import { type Backoff, computeBackoffMs, type ReconcileResult } from "@nodeyard/kube";
import type { Result, StackFields } from "./record.ts";

const RETRY: Backoff = { initialMs: 5000, maxMs: 300_000 };

/** The result of its current order. */
export function getCurrentResult({ order, applied, destroyed }: StackFields): Result | undefined {
  const result = order?.goal === "apply" ? applied : destroyed;
  return result?.run === order?.run ? result : undefined;
}

export function hasPendingOrder(stack: StackFields): boolean {
  return stack.order !== undefined && !getCurrentResult(stack);
}

/** The time until a failed run is retried. */
export function getRetryDelayMs({ at, failures }: Result, now: number): number {
  return Date.parse(at) + computeBackoffMs(RETRY, failures) - now;
}

/** `bind` is for a machine that waits for its environment. */
export function decideNextStep(stack: StackFields, now: number): "bind" | "destroy" | ReconcileResult {
  if (!stack.order) return stack.applied ? undefined : "bind";
  const result = getCurrentResult(stack);
  if (!result?.failure) return undefined;
  // Whatever a failed apply has created for a machine costs money. An environment is applied again instead.
  if (stack.order.goal === "apply") return stack.subject.stage === "node" ? "destroy" : undefined;
  const afterMs = getRetryDelayMs(result, now);
  return afterMs > 0 ? { afterMs } : "destroy";
}
