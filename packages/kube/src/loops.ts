import { isConflict } from "./errors.ts";
import { type Backoff, computeBackoffMs, pause } from "./timing.ts";

export interface RetryOptions {
  /** A back-off, a fixed delay in milliseconds, or a function that gives the delay after an error. */
  backoff: Backoff | number | ((error: unknown) => number);
  signal?: AbortSignal;
  /** By default every error is retried, without end. `failures` starts at 1. */
  shouldRetry?: (error: unknown, failures: number) => boolean;
  /** Called for each error that is retried. */
  onRetry?: (error: unknown) => void;
}

/** Runs the task until it succeeds. Rejects with an error that is not retried, or with the signal's reason. */
export async function retry<T>(task: () => Promise<T>, options: RetryOptions): Promise<T> {
  const { backoff, signal, shouldRetry = () => true, onRetry } = options;
  for (let failures = 1; ; failures++) {
    signal?.throwIfAborted();
    try {
      return await task();
    } catch (error) {
      if (!shouldRetry(error, failures)) throw error;
      signal?.throwIfAborted();
      onRetry?.(error);
      const delayMs = computeDelayMs(backoff, error, failures);
      if (delayMs > 0) await pause(delayMs, signal);
    }
  }
}

function computeDelayMs(backoff: RetryOptions["backoff"], error: unknown, failures: number): number {
  if (typeof backoff === "number") return backoff;
  return typeof backoff === "function" ? backoff(error) : computeBackoffMs(backoff, failures);
}

/** Repeats a read and its write at once, for as long as someone else writes in between. */
export function retryOnConflict<T>(task: () => Promise<T>, maxRetries = Infinity): Promise<T> {
  return retry(task, { backoff: 0, shouldRetry: (error, failures) => isConflict(error) && failures <= maxRetries });
}

/**
 * Runs the task now, and again after each delay, until the signal aborts. A delay that is a function is called after each
 * run. An error ends the loop and is passed on, unless the signal has aborted.
 */
export async function repeat(
  signal: AbortSignal,
  delayMs: number | (() => number),
  task: () => unknown,
): Promise<void> {
  while (!signal.aborted) {
    try {
      await task();
    } catch (error) {
      if (!signal.aborted) throw error;
    }
    await pause(typeof delayMs === "number" ? delayMs : delayMs(), signal);
  }
}

export interface PollOptions {
  timeoutMs: number;
  /** A back-off without jitter, or a function that gives the delay after the nth probe. Default: every 50 ms. */
  backoff?: Backoff | ((probes: number) => number);
  signal?: AbortSignal;
}

/** Probes until the result is truthy or the timeout passes, and returns the last result. An error or the signal rejects. */
export async function poll<T>(probe: () => T | Promise<T>, options: PollOptions): Promise<T> {
  const { timeoutMs, signal, backoff = { initialMs: 50, maxMs: 50 } } = options;
  const getDelayMs =
    typeof backoff === "function"
      ? backoff
      : (probes: number): number => Math.min(backoff.initialMs * 2 ** (probes - 1), backoff.maxMs);
  const deadline = performance.now() + timeoutMs;
  for (let probes = 1; ; probes++) {
    signal?.throwIfAborted();
    const answer = await probe();
    if (answer || performance.now() > deadline) return answer;
    await pause(getDelayMs(probes), signal);
  }
}
