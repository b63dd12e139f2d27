import { type Backoff, computeBackoffMs } from "@nodeyard/kube";

/** One type in one zone. Without a type it stands for all, as a quota on claims does. */
export interface Offering {
  provider: string;
  type?: string;
  zone?: string;
}

/** One offering's back-off. Its times are the wall clock's, so that another process can read them. */
export interface OfferingBackoff {
  failures: number;
  reason: string;
  failedAt: number;
  until: number;
}

const REST: Backoff = { initialMs: 30_000, maxMs: 600_000 };
/** A type rests for a cause that the catalogue shows only until it does, so that a mend takes effect at once. */
const BRIEF_REST_MS = 2000;
const MOST_STORED = 500;
const STORED_FOR_MS = 24 * 3_600_000;

/** Offerings that failed lately. Karpenter forgets failures, and would claim the same again every ten seconds. */
export class RestingOfferings {
  onChange = (): void => undefined;
  /** Hears when `snapshot` has changed. */
  onSnapshotChange = (): void => undefined;
  private readonly rests = new Map<string, OfferingBackoff>();

  constructor(private readonly now: () => number = Date.now) {}

  /** Undefined unless it rests. */
  reasonOf(offering: Offering): string | undefined {
    if (this.rests.size === 0) return undefined;
    const rests = [offering, { provider: offering.provider }].map((each) => this.rests.get(keyOf(each)));
    return rests.find((rest) => rest && this.now() < rest.until)?.reason;
  }

  /** Until the next rest ends. */
  get remainingMs(): number | undefined {
    const ends = [...this.rests.values()].map(({ until }) => until - this.now()).filter((ms) => ms > 0);
    return ends.length > 0 ? Math.min(...ends) : undefined;
  }

  /** Failures during a rest are the same failure, met by other machines of one burst. */
  failed(offering: Offering, reason: string, inCatalogue = false): void {
    if (this.reasonOf(offering)) return;
    const failures = (this.rests.get(keyOf(offering))?.failures ?? 0) + (inCatalogue ? 0 : 1);
    const restMs = inCatalogue ? BRIEF_REST_MS : computeBackoffMs(REST, failures);
    const failedAt = this.now();
    this.rests.set(keyOf(offering), { failures, reason, failedAt, until: Math.ceil(failedAt + restMs) });
    this.onChange();
    if (!inCatalogue) this.onSnapshotChange();
  }

  /** A machine that was claimed before the last failure says nothing of whether its cause is gone. */
  succeeded(offering: Offering, claimedAt = Infinity): void {
    if (this.reasonOf(offering)) return;
    for (const key of [offering, { provider: offering.provider }].map(keyOf)) {
      const rest = this.rests.get(key);
      if (!rest || claimedAt < rest.failedAt) continue;
      this.rests.delete(key);
      if (rest.failures > 0) this.onSnapshotChange();
    }
  }

  /** The latest back-offs. Those that have ended are among them, because the next failure doubles them. */
  snapshot(): Record<string, OfferingBackoff> {
    const recent = [...this.rests].filter(([, rest]) => rest.failures > 0 && this.now() - rest.until < STORED_FOR_MS);
    return Object.fromEntries(recent.sort(([, a], [, b]) => b.until - a.until).slice(0, MOST_STORED));
  }

  /** The clock that wrote them may have been ahead. */
  restore(snapshot: Record<string, OfferingBackoff>): void {
    const now = this.now();
    for (const [key, rest] of Object.entries(snapshot)) {
      const aheadMs = Math.max(0, rest.failedAt - now);
      const until = Math.min(rest.until - aheadMs, now + REST.maxMs);
      this.rests.set(key, { ...rest, failedAt: rest.failedAt - aheadMs, until });
    }
  }
}

function keyOf({ provider, type, zone }: Offering): string {
  return `${provider}/${type}/${zone}`;
}
