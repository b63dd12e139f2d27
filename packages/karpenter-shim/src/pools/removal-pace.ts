// When the shim itself drains the next nodes of a removed pool. Karpenter replaces a node only if its pods have
// somewhere to go, and only if the tenant's objects let it.

/** However busy or broken the other pools are, the next nodes are drained after this long. */
export const LONGEST_WAIT_MS = 30 * 60_000;

export interface Progress {
  /** Whether the tenant has a pool that could give a replacement. */
  hasPools: boolean;
  /** Whether a machine is starting, or a pool or its provider is down, so that capacity may yet come. */
  isCapacityExpected: boolean;
  /** Changes whenever a node of the pool begins to leave, or has left. */
  mark: string;
}

export class RemovalPace {
  private mark?: string;
  private movedAt = 0;
  private quietSince?: number;

  constructor(
    private readonly replacementWaitMs: number,
    private readonly now: () => number = () => performance.now(),
  ) {}

  /** How much longer Karpenter has. Call it at each change. */
  remainingMs({ hasPools, isCapacityExpected, mark }: Progress): number {
    if (!hasPools) return 0;
    const now = this.now();
    if (mark !== this.mark) [this.mark, this.movedAt, this.quietSince] = [mark, now, undefined];
    this.quietSince = isCapacityExpected ? undefined : (this.quietSince ?? now);
    const latest = this.movedAt + Math.max(LONGEST_WAIT_MS, this.replacementWaitMs);
    return Math.max(0, Math.min(latest, (this.quietSince ?? Infinity) + this.replacementWaitMs) - now);
  }
}
