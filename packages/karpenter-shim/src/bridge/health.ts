export interface KarpenterFailure {
  reason: "KarpenterCrashing" | "KarpenterNotStarted";
  message: string;
}

const CRASH_LOOP_THRESHOLD = 3;
const CRASH_WINDOW_MS = 600_000;
const START_TIMEOUT_MS = 60_000;
const MIN_RECOVERY_MS = 5000;
const MAX_RECOVERY_MS = 180_000;
const EFFECT = "so no node is added or removed. The cause is in karpenter-shim's log on the host.";

/** Tells from Karpenter's starts, calls and exits whether it works. */
export class KarpenterHealth {
  private crashes: number[] = [];
  private run?: { since: number; hasCalled: boolean };
  private loop?: { status: string; recoveryMs: number };

  constructor(private readonly now: () => number = () => performance.now()) {}

  recordStart(): void {
    this.run = { since: this.now(), hasCalled: false };
  }

  /** Its controllers make their first call once its caches are filled. Without a permission that it needs, they never do. */
  recordCall(): void {
    if (this.run) this.run.hasCalled = true;
  }

  recordCrash(status: string): void {
    const now = this.now();
    const ranMs = now - (this.run?.since ?? now);
    this.run = undefined;
    this.crashes = [...this.crashes.filter((at) => now - at < CRASH_WINDOW_MS), now];
    // A forbidden watch ends it only after two minutes, so it has recovered once it has run for longer than last time.
    const recoveryMs = Math.min(MIN_RECOVERY_MS + 1.25 * ranMs, MAX_RECOVERY_MS);
    this.loop = this.crashes.length >= CRASH_LOOP_THRESHOLD ? { status, recoveryMs } : undefined;
  }

  get failure(): KarpenterFailure | undefined {
    const { run, loop } = this;
    const uptimeMs = run ? this.now() - run.since : 0;
    if (run && !run.hasCalled && uptimeMs > START_TIMEOUT_MS) {
      return { reason: "KarpenterNotStarted", message: `Karpenter cannot read the tenant's objects, ${EFFECT}` };
    }
    if (!loop || (run?.hasCalled && uptimeMs > loop.recoveryMs)) return undefined;
    return { reason: "KarpenterCrashing", message: `Karpenter keeps exiting (status ${loop.status}), ${EFFECT}` };
  }
}
