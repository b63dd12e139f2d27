import { poll } from "@nodeyard/kube";
import { getErrorMessage } from "@nodeyard/types";

export interface UntilOptions {
  timeoutMs?: number;
  /** The longest pause between two probes. */
  intervalMs?: number;
  signal?: AbortSignal;
}

type Falsy = undefined | null | false | "";

/** Probes until the result is truthy. An error counts as "not yet", and the last one is reported on a timeout. */
export async function until<T>(
  awaited: string,
  probe: () => T | Falsy | Promise<T | Falsy>,
  { timeoutMs = 60_000, intervalMs = 150, signal }: UntilOptions = {},
): Promise<T> {
  let lastError = "";
  const tryProbe = async (): Promise<T | Falsy> => {
    try {
      lastError = "";
      return await probe();
    } catch (error) {
      lastError = ` Last error: ${getErrorMessage(error)}`;
      return undefined;
    }
  };
  const backoff = (probes: number): number => Math.min(10 * 1.5 ** (probes - 1), intervalMs);
  const result = await poll(tryProbe, { timeoutMs, signal, backoff });
  if (result) return result;
  throw new Error(`Timed out after ${timeoutMs / 1000} s waiting for ${awaited}.${lastError}`);
}
