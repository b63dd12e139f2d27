import { setMaxListeners } from "node:events";
import { setTimeout as delay } from "node:timers/promises";

export interface Backoff {
  initialMs: number;
  maxMs: number;
}

/** Doubles with each failure, and is jittered so that many clients do not return at the same moment. */
export function computeBackoffMs({ initialMs, maxMs }: Backoff, failures: number): number {
  return jitter(Math.min(maxMs, initialMs * 2 ** (failures - 1)));
}

/** Up to a fifth less, never more, so that a stated maximum holds. */
export function jitter(ms: number): number {
  return ms * (1 - Math.random() / 5);
}

/** Waits, and returns early without an error when the signal aborts. */
export async function pause(ms: number, signal?: AbortSignal): Promise<void> {
  await delay(ms, undefined, { signal }).catch(() => undefined);
}

export function whenAborted(signal: AbortSignal): Promise<void> {
  if (signal.aborted) return Promise.resolve();
  return new Promise((resolve) => signal.addEventListener("abort", () => resolve(), { once: true }));
}

/** Aborts `target` when any of the signals does. Call the result to unsubscribe: long-lived signals must not collect listeners. */
export function forwardAbort(target: AbortController, ...signals: (AbortSignal | undefined)[]): () => void {
  const releases = signals
    .filter((signal) => signal !== undefined)
    .map((signal) => {
      // Every request under way listens to the same signal, which Node would take for a leak.
      setMaxListeners(0, signal);
      const abort = (): void => target.abort(signal.reason);
      if (signal.aborted) abort();
      signal.addEventListener("abort", abort);
      return () => signal.removeEventListener("abort", abort);
    });
  return () => releases.forEach((release) => release());
}

/** Runs loops concurrently. When one fails or the signal aborts, all are told to stop, and all are waited for. */
export async function runTogether(
  signal: AbortSignal,
  loops: ((signal: AbortSignal) => Promise<unknown>)[],
): Promise<void> {
  const group = new AbortController();
  setMaxListeners(0, group.signal);
  const release = forwardAbort(group, signal);
  const failures: unknown[] = [];
  await Promise.all(
    loops.map(async (loop) => {
      try {
        await loop(group.signal);
      } catch (error) {
        // What a loop throws because it was told to stop is not a failure.
        if (!group.signal.aborted) failures.push(error);
        group.abort(error);
      }
    }),
  );
  release();
  if (failures.length > 0) throw failures[0];
}
