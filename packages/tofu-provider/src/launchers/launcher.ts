import type { Secret } from "@nodeyard/types";

/** Starts runners. A second runner for one stack does no harm: it waits for the first one's Lease. */
export interface Launcher {
  /** The stacks that have a runner, as far as is known. */
  listActive(): Set<string>;
  launch(record: Secret, isCheck: boolean): Promise<void>;
  onEnd: () => void;
  waitForSync(signal: AbortSignal): Promise<void>;
  run(signal: AbortSignal): Promise<void>;
}
