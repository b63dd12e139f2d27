import type { Settings } from "../settings.ts";

/** Karpenter's variables for the keys that are set. It silently ignores a duration that Go cannot read, such as 1e-7ms. */
export function buildBatchEnvironment({ idleDuration, maxDuration }: Settings["batch"]): Record<string, string> {
  const durations = Object.entries({ BATCH_IDLE_DURATION: idleDuration, BATCH_MAX_DURATION: maxDuration });
  return Object.fromEntries(
    durations.flatMap(([name, ms]) => (ms === undefined ? [] : [[name, `${Math.ceil(ms)}ms`]])),
  );
}
