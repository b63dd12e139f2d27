import { UsageError } from "@nodeyard/config";
import { hasCode, poll } from "@nodeyard/kube";
import { getErrorMessage, parseDuration } from "@nodeyard/types";
import { sanitize, warn } from "../terminal.ts";

export type Progress<T> = { done: T } | { waitingFor: string[] };

const POLL = { initialMs: 250, maxMs: 1000 };

export function parseTimeout(text: string): number {
  try {
    return parseDuration(text);
  } catch (error) {
    throw new UsageError(`--timeout: ${getErrorMessage(error)}`);
  }
}

/** Shows each reason when it appears. An error is a reason too, unless it is bad use or a missing permission. */
export async function waitWithProgress<T>(
  what: string,
  check: () => Promise<Progress<T>>,
  { timeoutMs, advice, show = warn }: { timeoutMs: number; advice: string; show?: (text: string) => void },
): Promise<T> {
  let shown: string[] | undefined;
  const probe = async (): Promise<{ done: T } | undefined> => {
    const progress = await check().catch((error: unknown) => {
      if (error instanceof UsageError || hasCode(error, 401, 403)) throw error;
      return { waitingFor: [getErrorMessage(error)] };
    });
    if ("done" in progress) return progress;
    const lines = progress.waitingFor.map((reason) => `  ${sanitize(reason).replace(/\s+/g, " ")}`);
    if (!shown) show(`Waiting for ${what}.`);
    for (const line of lines) if (!shown?.includes(line)) show(line);
    shown = lines;
    return undefined;
  };
  const result = await poll(probe, { timeoutMs, backoff: POLL });
  if (!result) throw new Error([`Timed out waiting for ${what}:`, ...(shown ?? []), advice].join("\n"));
  return result.done;
}
