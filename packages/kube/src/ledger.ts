import { type ConfigMap, ConfigMaps, findExceededLimit, type ObjectRef, type ResourceList } from "@nodeyard/types";
import { type Client, METADATA_ONLY } from "./client.ts";
import { isConflict, isNotFound } from "./errors.ts";
import { type Entry, LedgerDraft } from "./ledger-draft.ts";
import { classifyLedgerError, LedgerError } from "./ledger-error.ts";
import { retry } from "./loops.ts";
import { type Reservation, sumUsage } from "./reservations.ts";
import { pause } from "./timing.ts";
import { NO_MANAGED_FIELDS } from "./writes.ts";

/** The name of the limit that would be exceeded, or undefined if the capacity is now reserved. */
export type ExceededLimit = string | undefined;

export type CapacityCheck = (others: Map<string, Reservation>) => ExceededLimit;

export interface LedgerOptions {
  /**
   * The entries that must be there, by live reads. It is called inside the compare-and-swap, before any limit is checked,
   * whenever the ConfigMap is not as this object left it: at first use, and after a deletion, a restore or another writer.
   * Those that are missing are added, whatever the limits. `known` has what this object has seen and not released.
   */
  findEntries?: (known: ReadonlyMap<string, Reservation>) => Promise<Iterable<[string, Reservation]>>;
}

interface Change {
  /** Set for a release. */
  released?: string;
  apply(draft: LedgerDraft): ExceededLimit | LedgerError;
  resolve(exceededLimit: ExceededLimit): void;
  reject(error: unknown): void;
}

const MAX_CONFLICTS = 20;
const PAUSE_FACTOR = 3;
const MAX_PAUSE_MS = 100;
const PROBE: Entry = ["probe", { account: "", resources: {} }];

/**
 * Reservations in one ConfigMap, changed by compare-and-swap. Counting a cache cannot hold a limit, and a Lease does not
 * stop a paused leader; this does both. Changes that arrive together share one write, so a burst causes no conflicts.
 * A ledger that is full or refused rejects with a LedgerError.
 */
export class Ledger {
  /** Why the last change was refused, until an entry is stored or `check` finds that one could be. */
  problem: LedgerError | undefined;

  private readonly listeners: (() => void)[] = [];
  private readonly pending: Change[] = [];
  private isWriting = false;
  private known = new Map<string, Reservation>();
  /** The ConfigMap as last read or written, if it had every entry that it must. */
  private complete: ConfigMap | undefined;
  private lastRequested = PROBE;

  constructor(
    private readonly client: Client,
    readonly ref: Required<ObjectRef>,
    private readonly options: LedgerOptions = {},
  ) {}

  /**
   * Reserving the same again under one ID changes nothing, and succeeds even if the limits have since been lowered.
   * In place of limits, a function can check capacity against all the other entries. It runs again after each conflict.
   */
  reserve(id: string, reservation: Reservation, limits: ResourceList | CapacityCheck): Promise<ExceededLimit> {
    return this.submit((draft) => {
      const { entries } = draft;
      if (JSON.stringify(entries.get(id)) === JSON.stringify(reservation)) return undefined;
      const others = (): Map<string, Reservation> => new Map([...entries].filter(([other]) => other !== id));
      let exceededLimit: ExceededLimit;
      if (typeof limits === "function") exceededLimit = limits(others());
      else if (Object.keys(limits).length > 0) {
        exceededLimit = findExceededLimit(sumUsage([...others().values(), reservation], reservation.account), limits);
      }
      if (exceededLimit) return exceededLimit;
      this.lastRequested = [id, reservation];
      return draft.add(id, reservation) ? undefined : new LedgerError("LedgerFull", this.ref);
    });
  }

  async release(id: string): Promise<void> {
    await this.submit((draft) => {
      draft.remove(id);
      return undefined;
    }, id);
  }

  onProblemChange(listener: () => void): void {
    this.listeners.push(listener);
  }

  /** Whether this ConfigMap, as from a cache, is known to have every entry that it must. */
  isComplete(stored: ConfigMap | undefined): boolean {
    return (
      stored !== undefined && this.complete !== undefined && formatVersion(this.complete) === formatVersion(stored)
    );
  }

  /** Whether the ledger, as this object last left it, has no such entry. False if that is not known. */
  isKnownAbsent(id: string): boolean {
    return this.complete !== undefined && !this.known.has(id);
  }

  /** Restores the entries that are missing. After a refusal, it finds out by a dry run whether that still holds. */
  async check(): Promise<void> {
    await this.submit(() => undefined);
    if (!this.problem) return;
    try {
      const stored = await this.client.get(ConfigMaps, this.ref);
      const draft = new LedgerDraft(stored);
      const [id, reservation] = draft.entries.has(this.lastRequested[0]) ? PROBE : this.lastRequested;
      if (!draft.add(id, reservation)) throw new LedgerError("LedgerFull", this.ref);
      await this.write(stored, draft, true);
      this.setProblem(undefined);
    } catch (error) {
      throw this.recordError(error);
    }
  }

  private submit(apply: Change["apply"], released?: string): Promise<ExceededLimit> {
    return new Promise((resolve, reject) => {
      this.pending.push({ apply, released, resolve, reject });
      if (!this.isWriting) void this.flush();
    });
  }

  private async flush(): Promise<void> {
    this.isWriting = true;
    while (this.pending.length > 0) {
      const started = performance.now();
      await this.commitBatch(this.pending.splice(0));
      // Each write sends the whole ledger. Without a pause, a burst would keep one under way for nearly every entry.
      await pause(Math.min(PAUSE_FACTOR * (performance.now() - started), MAX_PAUSE_MS));
    }
    this.isWriting = false;
  }

  private async commitBatch(changes: Change[]): Promise<void> {
    try {
      let attempts = 0;
      const results = await retry(() => this.commit(changes, attempts++ === 0 ? this.complete : undefined), {
        backoff: 0,
        // A ConfigMap that was deleted since the read is one more conflict.
        shouldRetry: (error, failures) =>
          (isConflict(error) || isNotFound(error, this.ref.name)) && failures <= MAX_CONFLICTS,
      });
      changes.forEach((change, index) => {
        const result = results[index];
        if (result instanceof LedgerError) change.reject(this.recordError(result));
        else change.resolve(result);
      });
    } catch (thrown) {
      const error = this.recordError(thrown);
      // What failed may be the new entries, and a release must not fail with them.
      const retried = changes.every(isRelease) ? [] : changes.filter(isRelease);
      for (const change of changes) if (!retried.includes(change)) change.reject(error);
      if (retried.length > 0) await this.commitBatch(retried);
    }
  }

  /** `assumed` saves the read, because the write conflicts unless the ConfigMap is still that. */
  private async commit(changes: Change[], assumed?: ConfigMap): Promise<(ExceededLimit | LedgerError)[]> {
    const { findEntries } = this.options;
    const stored = assumed ?? (await this.client.get(ConfigMaps, this.ref));
    const draft = new LedgerDraft(stored);
    let isComplete = !findEntries || this.isComplete(stored);
    if (findEntries && !isComplete && !changes.every(isRelease))
      isComplete = draft.restore(await findEntries(this.known));
    const results = changes.map((change) => change.apply(draft));
    // Without a write, nothing would confirm what was assumed.
    if (assumed && !draft.isChanged) return this.commit(changes);
    const current = draft.isChanged ? await this.write(stored, draft) : stored;

    this.complete = isComplete ? current : undefined;
    this.known = isComplete ? draft.entries : new Map([...this.known, ...draft.entries]);
    for (const { released } of changes) if (released) this.known.delete(released);
    if (draft.hasGrown && !results.some((result) => result instanceof LedgerError)) this.setProblem(undefined);
    return results;
  }

  private async write(stored: ConfigMap | undefined, draft: LedgerDraft, dryRun = false): Promise<ConfigMap> {
    const data = Object.fromEntries(draft.data);
    if (!stored) return this.client.create(ConfigMaps, { metadata: this.ref, data }, { dryRun });
    const next = { ...stored, metadata: { ...stored.metadata, ...NO_MANAGED_FIELDS }, data };
    const { metadata } = await this.client.update(ConfigMaps, next, { dryRun, ...METADATA_ONLY });
    return { ...next, metadata };
  }

  private recordError(thrown: unknown): unknown {
    const error = classifyLedgerError(thrown, this.ref);
    if (error instanceof LedgerError) this.setProblem(error);
    return error;
  }

  private setProblem(problem: LedgerError | undefined): void {
    const isNew = problem?.reason !== this.problem?.reason;
    this.problem = problem;
    if (isNew) for (const listener of this.listeners) listener();
  }
}

function isRelease({ released }: Change): boolean {
  return released !== undefined;
}

function formatVersion({ metadata }: ConfigMap): string {
  return `${metadata.uid}/${metadata.resourceVersion}`;
}
