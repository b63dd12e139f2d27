// A node's CPU counter, from the tenant's pods alone. Their plain sum would fall whenever a pod ends.
import * as z from "zod";

/** A pod's counter in seconds, when it was read in milliseconds, and the cores that it then used. */
const reading = z.tuple([z.number(), z.number(), z.number()]);

export const cpuCounterSchema = z.object({
  /** The CPU seconds that the tenant's pods were measured to use on the node. */
  measured: z.number(),
  /** The value that is served, which adds an estimate and never falls. */
  reported: z.number(),
  pods: z.record(z.string(), reading),
});

export type CpuCounter = z.infer<typeof cpuCounterSchema>;
type Reading = z.infer<typeof reading>;

export interface CpuSample {
  pod: string;
  seconds: number;
  timeMs: number;
}

/** A summary's times are whole seconds, so readings that are no further apart may be the same. */
const SAME_READING_MS = 1000;
/** A kubelet reads each pod every 10 to 20 s. */
const MAX_ESTIMATE_MS = 30_000;

/**
 * `existing` are the tenant's pods on the node. One that a response omits is remembered, or its whole counter would be
 * added again when it reappears.
 */
export function advanceCounter(before: CpuCounter | undefined, samples: CpuSample[], existing: string[]): CpuCounter {
  const known = new Map(Object.entries(before?.pods ?? {}));
  const pods = new Map([...known].filter(([pod]) => existing.includes(pod)));
  const newestMs = Math.max(...samples.map(({ timeMs }) => timeMs));
  let [measured, estimated] = [before?.measured ?? 0, 0];
  for (const sample of samples) {
    const last = known.get(sample.pod);
    const next = findNextReading(last, sample);
    const [seconds, timeMs, cores] = next;
    pods.set(sample.pod, next);
    measured += Math.max(0, seconds - (last?.[0] ?? 0));
    // The counter has one time, and each pod was read at another. Without this, a steady load would seem to fluctuate.
    estimated += (cores * Math.min(MAX_ESTIMATE_MS, Math.max(0, newestMs - timeMs))) / 1000;
  }
  return { measured, reported: Math.max(before?.reported ?? 0, measured + estimated), pods: Object.fromEntries(pods) };
}

function findNextReading(last: Reading | undefined, { seconds, timeMs }: CpuSample): Reading {
  if (!last) return [seconds, timeMs, 0];
  const [lastSeconds, lastMs, lastCores] = last;
  // Another replica may have had a newer response.
  if (timeMs - lastMs <= SAME_READING_MS) return seconds > lastSeconds ? [seconds, timeMs, lastCores] : last;
  return [seconds, timeMs, Math.max(0, ((seconds - lastSeconds) * 1000) / (timeMs - lastMs))];
}
