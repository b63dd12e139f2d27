import { formatMicroTimestamp, getErrorMessage, type Lease, Leases, type ObjectRef } from "@nodeyard/types";
import type { CallOptions, Client } from "./client.ts";
import { isConflict, isNotFound } from "./errors.ts";
import type { Log } from "./log.ts";
import { poll, repeat, retryOnConflict } from "./loops.ts";
import { jitter, pause } from "./timing.ts";
import type { Fence } from "./transport.ts";

export interface LeaseTiming {
  /** How long others wait after the last renewal that they saw. */
  leaseSeconds: number;
  /** How long the leader may write after it sent its last good renewal. The rest of the Lease is the safety margin. */
  renewDeadlineMs: number;
  retryMs: number;
}

export interface LeaderElectorOptions {
  lease: Required<ObjectRef>;
  /** Unique to this process. */
  identity: string;
  log: Log;
  timing?: LeaseTiming;
}

export class LeadershipLost extends Error {
  override readonly name = "LeadershipLost";
}

const DEFAULT_TIMING: LeaseTiming = { leaseSeconds: 15, renewDeadlineMs: 10_000, retryMs: 2000 };

/** One term of leadership. It ends by the local clock alone, so it ends on time when nothing answers. */
class Term implements Fence {
  private readonly ended = new AbortController();
  private deadline = 0;
  private timer?: NodeJS.Timeout;
  readonly signal = this.ended.signal;

  remainingMs(): number {
    return this.signal.aborted ? 0 : this.deadline - performance.now();
  }

  extendTo(deadline: number): void {
    if (this.signal.aborted) return;
    clearTimeout(this.timer);
    this.deadline = deadline;
    this.timer = setTimeout(() => this.end("the Lease could not be renewed in time"), this.remainingMs());
  }

  end(reason: string): void {
    clearTimeout(this.timer);
    this.ended.abort(new LeadershipLost(reason));
  }
}

/** Leader election on a Lease, compatible with client-go's. It never compares the clocks of two machines. */
export class LeaderElector {
  private readonly timing: LeaseTiming;
  private observed?: { record: string; at: number };
  /** As this process last renewed it. It saves the read, because the write conflicts if anyone has changed it. */
  private renewed?: Lease;

  constructor(
    private readonly client: Client,
    private readonly options: LeaderElectorOptions,
  ) {
    this.timing = options.timing ?? DEFAULT_TIMING;
  }

  /**
   * Waits to become the leader, and holds the Lease while `lead` runs. `lead` must write through `client.withFence(fence)`.
   * Rejects with LeadershipLost if the term ended first. Otherwise it releases the Lease at once.
   */
  async run(signal: AbortSignal, lead: (fence: Fence) => Promise<void>): Promise<void> {
    const term = new Term();
    const acquire = async (): Promise<boolean> => (await this.tryAcquireOrRenew(term, signal)) === "held";
    // Only the signal makes this reject.
    await poll(acquire, { timeoutMs: Infinity, backoff: () => jitter(this.timing.retryMs), signal }).catch(() => false);
    if (term.remainingMs() <= 0 && signal.aborted) return;

    this.options.log.info({ identity: this.options.identity }, "leading");
    const renewing = this.renew(term);
    try {
      await lead(term);
      term.signal.throwIfAborted();
    } finally {
      const isLost = term.signal.aborted;
      term.end("the leader has stopped");
      await renewing;
      if (!isLost) await this.release();
    }
  }

  private async renew(term: Term): Promise<void> {
    await pause(this.timing.retryMs, term.signal);
    await repeat(term.signal, this.timing.retryMs, async () => {
      // A process that was paused past its deadline must not renew before its timer fires.
      if (term.remainingMs() <= 0) term.end("the Lease could not be renewed in time");
      else if ((await this.tryAcquireOrRenew(term, term.signal)) === "taken")
        term.end("another process holds the Lease");
    });
  }

  private async tryAcquireOrRenew(term: Term, signal: AbortSignal): Promise<"held" | "taken" | "unknown"> {
    const { lease: ref, identity, log } = this.options;
    // Half the deadline, so that one dead socket does not cost the term.
    const call: CallOptions = { signal, timeoutMs: this.timing.renewDeadlineMs / 2 };
    const assumed = this.renewed;
    this.renewed = undefined;
    try {
      const lease = assumed ?? (await this.client.get(Leases, ref, call));
      if (this.isHeldByAnother(lease)) return "taken";
      const sentAt = performance.now();
      const next = buildRenewedLease(lease ?? { metadata: ref }, identity, this.timing.leaseSeconds);
      this.renewed = await (lease ? this.client.update(Leases, next, call) : this.client.create(Leases, next, call));
      this.observed = undefined;
      term.extendTo(sentAt + this.timing.renewDeadlineMs);
      return "held";
    } catch (error) {
      if (assumed && (isConflict(error) || isNotFound(error, ref.name))) return this.tryAcquireOrRenew(term, signal);
      if (!signal.aborted && !isConflict(error)) log.warn({ error: getErrorMessage(error) }, "cannot reach the Lease");
      return "unknown";
    }
  }

  private isHeldByAnother(lease: Lease | undefined): boolean {
    const now = performance.now();
    const durationMs = (lease?.spec?.leaseDurationSeconds ?? this.timing.leaseSeconds) * 1000;
    // Deleting a Lease does not stop its holder, who may still write for the rest of its duration.
    if (!lease) return this.observed !== undefined && now - this.observed.at < durationMs;

    const holder = lease.spec?.holderIdentity;
    if (!holder || holder === this.options.identity) return false;
    const record = JSON.stringify(lease.spec);
    if (this.observed?.record !== record) this.observed = { record, at: now };
    return now - this.observed.at < durationMs;
  }

  private async release(): Promise<void> {
    const { lease: ref, identity, log } = this.options;
    const call: CallOptions = { timeoutMs: this.timing.retryMs };
    try {
      const lease = await this.client.get(Leases, ref, call);
      if (lease?.spec?.holderIdentity !== identity) return;
      await this.client.update(Leases, { ...lease, spec: { ...lease.spec, holderIdentity: "" } }, call);
    } catch (error) {
      log.warn({ error: getErrorMessage(error) }, "cannot release the Lease, so it will expire instead");
    }
  }
}

/** Takes the Lease from whoever holds it, and resolves when that process can write no more. Nothing renews it. */
export async function takeOverLease(
  client: Client,
  ref: Required<ObjectRef>,
  { identity, leaseSeconds }: { identity: string; leaseSeconds: number },
): Promise<void> {
  const holder = await retryOnConflict(async () => {
    const lease = await client.get(Leases, ref);
    const next = buildRenewedLease(lease ?? { metadata: ref }, identity, leaseSeconds);
    await (lease ? client.update(Leases, next) : client.create(Leases, next));
    return lease?.spec?.holderIdentity;
  });
  if (holder && holder !== identity) await pause(DEFAULT_TIMING.renewDeadlineMs);
}

function buildRenewedLease(lease: Lease, holderIdentity: string, leaseDurationSeconds: number): Lease {
  const renewTime = formatMicroTimestamp(new Date());
  const { spec } = lease;
  const takeover =
    spec?.holderIdentity === holderIdentity
      ? {}
      : { acquireTime: renewTime, leaseTransitions: spec ? (spec.leaseTransitions ?? 0) + 1 : 0 };
  return { ...lease, spec: { ...spec, ...takeover, holderIdentity, leaseDurationSeconds, renewTime } };
}
