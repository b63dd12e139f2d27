// When the shim itself drains the next nodes of a removed pool. Karpenter replaces a node only if its pods have
// somewhere to go, and only if the tenant's objects let it.

/** However busy or broken the other pools are, the next nodes are drained after this long. */
export const MAX_WAIT_MS = 30 * 60_000;

export interface RemovalProgress {
  /** Whether the tenant has a pool that could give a replacement. */
  hasPools: boolean;
  /** Whether a machine is starting, or a pool or its provider is down, so that capacity may yet come. */
  isCapacityExpected: boolean;
  /** Changes whenever a node of the pool begins to leave, or has left. */
  fingerprint: string;
}

export class RemovalTimer {
  private fingerprint?: string;
  private progressedAt = 0;
  private idleSince?: number;

  constructor(
    private readonly replacementWaitMs: number,
    private readonly now: () => number = () => performance.now(),
  ) {}

  /** How much longer Karpenter has. Call it at each change. */
  getRemainingMs({ hasPools, isCapacityExpected, fingerprint }: RemovalProgress): number {
    if (!hasPools) return 0;
    const now = this.now();
    if (fingerprint !== this.fingerprint)
      [this.fingerprint, this.progressedAt, this.idleSince] = [fingerprint, now, undefined];
    this.idleSince = isCapacityExpected ? undefined : (this.idleSince ?? now);
    const latest = this.progressedAt + Math.max(MAX_WAIT_MS, this.replacementWaitMs);
    return Math.max(0, Math.min(latest, (this.idleSince ?? Infinity) + this.replacementWaitMs) - now);
  }
}
