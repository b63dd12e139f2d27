// Karpenter's batch window: how long it collects pending pods before it chooses machines for them.
import { field } from "@nodeyard/types";
import * as z from "zod";
import type { Problem } from "../problem.ts";

/** Karpenter's own. */
const DEFAULT_MAX_DURATION_MS = 10_000;
const LIMIT_MS = 3_600_000;

/** No key has a default here, so that Karpenter's own variable still applies when the key is not set. */
export const batchSchema = z.strictObject({
  idleDuration: field.milliseconds
    .optional()
    .describe("Karpenter launches machines once no new pod has become pending for this long. Default: 1s."),
  maxDuration: field.milliseconds
    .optional()
    .describe("It launches them at the latest this long after the first pending pod. Default: 10s."),
});

export type Batch = z.infer<typeof batchSchema>;

export function* findBatchProblems(batch: Batch): Generator<Problem> {
  const { idleDuration = 0, maxDuration = DEFAULT_MAX_DURATION_MS } = batch;
  for (const [key, duration] of Object.entries({ idleDuration, maxDuration })) {
    if (duration > LIMIT_MS) yield { path: [key], message: "is too long for a pod to wait. Give at most 1h." };
  }
  if (idleDuration > maxDuration && idleDuration <= LIMIT_MS) {
    const message = `has no effect, because the window ends after batch.maxDuration, which is ${maxDuration / 1000}s. Raise that, or lower this.`;
    yield { path: ["idleDuration"], message };
  }
}
