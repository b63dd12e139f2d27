import { type Backoff, computeBackoffMs } from "@nodeyard/kube";
import { formatTimestamp, type ReportedBackoff } from "@nodeyard/types";

/** One type in one zone. Without a type it means all, as a quota on claims does. */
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

const BACKOFF: Backoff = { initialMs: 30_000, maxMs: 600_000 };
/** For a cause that the provider's status will show. It lasts only until then, so that a fix takes effect at once. */
const SHORT_BACKOFF_MS = 2000;
const MAX_STORED = 500;
const STORED_FOR_MS = 24 * 3_600_000;

/** Offerings that failed lately. Karpenter forgets failures, and would claim the same again every ten seconds. */
export class OfferingBackoffs {
  onChange = (): void => undefined;
  /** Called when `snapshot` has changed. */
  onSnapshotChange = (): void => undefined;
  private readonly entries = new Map<string, OfferingBackoff>();

  constructor(private readonly now: () => number = Date.now) {}

  /** Undefined unless it is in back-off. */
  getReason(offering: Offering): string | undefined {
    if (this.entries.size === 0) return undefined;
    const entries = [offering, { provider: offering.provider }].map((each) =>
      this.entries.get(formatOfferingKey(each)),
    );
    return entries.find((backoff) => backoff && this.now() < backoff.until)?.reason;
  }

  /** A provider's back-offs that have not ended, the longest first. */
  listActive(provider: string): ReportedBackoff[] {
    const active = Object.entries(this.snapshot()).filter(([, { until }]) => this.now() < until);
    return active.flatMap(([key, { reason, failures, until }]) => {
      const [owner, type, zone] = key.split("/").map((part) => (part === "undefined" ? undefined : part));
      return owner === provider ? { type, zone, reason, failures, until: formatTimestamp(new Date(until)) } : [];
    });
  }

  /** Until the next back-off ends. */
  get remainingMs(): number | undefined {
    const ends = [...this.entries.values()].map(({ until }) => until - this.now()).filter((ms) => ms > 0);
    return ends.length > 0 ? Math.min(...ends) : undefined;
  }

  /** Failures during a back-off are the same failure, met by other machines of one burst. */
  recordFailure(offering: Offering, reason: string, isPublished = false): void {
    if (this.getReason(offering)) return;
    const failures = (this.entries.get(formatOfferingKey(offering))?.failures ?? 0) + (isPublished ? 0 : 1);
    const delayMs = isPublished ? SHORT_BACKOFF_MS : computeBackoffMs(BACKOFF, failures);
    const failedAt = this.now();
    this.entries.set(formatOfferingKey(offering), { failures, reason, failedAt, until: Math.ceil(failedAt + delayMs) });
    this.onChange();
    if (!isPublished) this.onSnapshotChange();
  }

  /** A machine that was claimed before the last failure says nothing of whether its cause is gone. */
  recordSuccess(offering: Offering, claimedAt = Infinity): void {
    if (this.getReason(offering)) return;
    for (const key of [offering, { provider: offering.provider }].map(formatOfferingKey)) {
      const backoff = this.entries.get(key);
      if (!backoff || claimedAt < backoff.failedAt) continue;
      this.entries.delete(key);
      if (backoff.failures > 0) this.onSnapshotChange();
    }
  }

  /** The latest back-offs. Those that have ended are among them, because the next failure doubles them. */
  snapshot(): Record<string, OfferingBackoff> {
    const recent = [...this.entries].filter(
      ([, backoff]) => backoff.failures > 0 && this.now() - backoff.until < STORED_FOR_MS,
    );
    return Object.fromEntries(recent.sort(([, a], [, b]) => b.until - a.until).slice(0, MAX_STORED));
  }

  /** The clock that wrote them may have been ahead. */
  restore(snapshot: Record<string, OfferingBackoff>): void {
    const now = this.now();
    for (const [key, backoff] of Object.entries(snapshot)) {
      const aheadMs = Math.max(0, backoff.failedAt - now);
      const until = Math.min(backoff.until - aheadMs, now + BACKOFF.maxMs);
      this.entries.set(key, { ...backoff, failedAt: backoff.failedAt - aheadMs, until });
    }
  }
}

function formatOfferingKey({ provider, type, zone }: Offering): string {
  return `${provider}/${type}/${zone}`;
}
