import { pause } from "@nodeyard/kube";
import { getErrorMessage } from "@nodeyard/types";

export interface UntilOptions {
  timeoutMs?: number;
  signal?: AbortSignal;
}

type Falsy = undefined | null | false | "";

/** Asks until there is an answer. An error counts as "not yet", and the last one is reported if time runs out. */
export async function until<T>(
  awaited: string,
  probe: () => T | Falsy | Promise<T | Falsy>,
  { timeoutMs = 60_000, signal }: UntilOptions = {},
): Promise<T> {
  const deadline = performance.now() + timeoutMs;
  let lastError = "";
  for (let delayMs = 10; performance.now() < deadline; delayMs = Math.min(delayMs * 1.5, 150)) {
    signal?.throwIfAborted();
    try {
      const answer = await probe();
      if (answer) return answer;
      lastError = "";
    } catch (error) {
      lastError = ` Last error: ${getErrorMessage(error)}`;
    }
    await pause(delayMs, signal);
  }
  throw new Error(`Waited ${timeoutMs / 1000} s in vain for ${awaited}.${lastError}`);
}
