import type { Writable } from "node:stream";
import { type KarpenterFailure, KarpenterHealth } from "./health.ts";

/** The state of the Karpenter process, which outlasts its restarts. */
export class KarpenterHandle {
  running?: { since: number; input: Writable };
  readonly health = new KarpenterHealth();
  /** Why it does no work. */
  failure?: KarpenterFailure;
  /** Called when `failure` has changed. */
  onChange = (): void => undefined;

  /** Zero while it is not running. */
  get uptimeMs(): number {
    return this.running ? performance.now() - this.running.since : 0;
  }

  updateFailure(): void {
    const { failure } = this.health;
    if (failure?.message === this.failure?.message) return;
    this.failure = failure;
    this.onChange();
  }

  /** Writes to the bridge's standard input, if it is running. */
  sendLine(line: string): void {
    this.running?.input.write(`${line}\n`);
  }
}
