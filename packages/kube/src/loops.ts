import { type Backoff, computeBackoffMs, pause } from "./timing.ts";

export interface RetryOptions {
  /** A back-off, or a fixed delay in milliseconds. */
  backoff: Backoff | number;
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
    }
    await pause(typeof backoff === "number" ? backoff : computeBackoffMs(backoff, failures), signal);
  }
}

/**
 * Runs the task now, and again after each delay, until the signal aborts. A delay that is a function is asked after each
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
  /** Default: every 50 ms. */
  backoff?: Backoff;
  signal?: AbortSignal;
}

/** Asks until the answer is truthy or time is up, and returns the last answer. An error or the signal rejects. */
export async function poll<T>(probe: () => T | Promise<T>, options: PollOptions): Promise<T> {
  const { timeoutMs, signal, backoff: { initialMs, maxMs } = { initialMs: 50, maxMs: 50 } } = options;
  const deadline = performance.now() + timeoutMs;
  for (let delayMs = initialMs; ; delayMs = Math.min(2 * delayMs, maxMs)) {
    signal?.throwIfAborted();
    const answer = await probe();
    if (answer || performance.now() > deadline) return answer;
    await pause(delayMs, signal);
  }
}
