import {
  type Client,
  Controller,
  type ControllerOptions,
  type Informer,
  isConflict,
  poll,
  type ReconcileResult,
  whenAborted,
} from "@nodeyard/kube";
import {
  type ConfigMap,
  findCondition,
  getErrorMessage,
  getUsageRecordName,
  isConditionTrue,
  isUnconfirmed,
  type MachineClaim,
  type NodeProvider,
  toUnixSeconds,
  USAGE_RECORDED,
  type UsageGap,
  type UsageTenant,
} from "@nodeyard/types";
import type { BackEnds } from "../back-end.ts";
import { getMonthStart, RETENTION_MONTHS } from "./compaction.ts";
import { syncIndex } from "./index-sync.ts";
import { PendingUsage } from "./pending.ts";
import { syncRecord } from "./record-sync.ts";
import type { Sighting } from "./sightings.ts";
import { UsageStore } from "./store.ts";

/** Nothing waits for a start to be written, so many can share a write. */
const START_DELAY_MS = 500;
const END_DELAY_MS = 50;
/** The longest that a claim's removal waits for its end to be written. */
const END_TIMEOUT_MS = 5000;
const FLUSH_TIMEOUT_MS = 2000;
const MAX_RETRY_MS = 5000;
const CHECKPOINT_MS = 3_600_000;

interface Dependencies extends Pick<ControllerOptions, "log" | "metrics"> {
  host: Client;
  install: string;
  backEnds: BackEnds;
  providers: Informer<NodeProvider>;
  claims: Informer<MachineClaim, "provider" | "machine">;
  ledgers: Informer<ConfigMap>;
}

/** Writes what the leader sees of its machines to the tenants' records. One that fails holds up no other. */
export class UsageRecorder {
  readonly controller: Controller;
  readonly startedAt = toUnixSeconds(Date.now());
  /** The last sign of life of the leader before this one, or 0. */
  readonly previousHeartbeat: number;

  private readonly store: UsageStore;
  /** By the name of the record, as are the errors. */
  private readonly tenants = new Map<string, PendingUsage>();
  private readonly errors = new Map<string, string>();
  private readonly listeners: (() => void)[] = [];
  private inheritedGap: UsageGap | undefined;
  private keepSince = 0;
  private checkpointAt = 0;

  constructor(
    private readonly deps: Dependencies,
    service: string,
  ) {
    const { host, install, providers, log, metrics } = deps;
    this.store = new UsageStore(host, install, service);
    this.controller = new Controller({ name: "usage", log, metrics, reconcile: (name) => this.reconcile(name) });
    this.controller.enqueue(this.store.indexName);

    const own = providers
      .list()
      .filter(
        ({ spec, status }) => status?.servedBy === install && Object.keys(deps.backEnds).some((kind) => kind in spec),
      );
    this.previousHeartbeat = Math.max(0, ...own.map(({ status }) => toUnixSeconds(status?.heartbeatTime ?? 0)));
    // What the last leader could not write went with it. The condition stays until the index says so.
    const failure = own.map((each) => findCondition(each, USAGE_RECORDED)).find((each) => each?.status === "False");
    if (!failure) return;
    this.inheritedGap = {
      from: toUnixSeconds(failure.lastTransitionTime ?? 0),
      to: this.startedAt,
      reason: "NotWritten",
    };
    this.errors.set(this.store.indexName, "the last leader could not write it");
  }

  /** Why a record cannot be written, if one cannot. */
  get problem(): string | undefined {
    return this.errors.values().next().value;
  }

  onProblemChange(listener: () => void): void {
    this.listeners.push(listener);
  }

  /** What this leader last saw of a machine. */
  findSighting(tenant: UsageTenant, id: string): Sighting | undefined {
    return this.tenants.get(getUsageRecordName(this.store.service, tenant))?.find(id);
  }

  /** Waits a little for an end to be written, since only the claim would tell the next leader of it. Never rejects. */
  async record(tenant: UsageTenant, sighting: Sighting, mustWait = sighting.state === "Gone"): Promise<void> {
    const [name, pending] = this.track(tenant);
    if (!pending.add(sighting)) return;
    this.controller.enqueue(name, mustWait ? END_DELAY_MS : START_DELAY_MS);
    if (!mustWait) return;
    // Behind a record that has been stuck for longer, nobody waits again.
    const timeoutMs = END_TIMEOUT_MS - pending.startWaiting();
    await poll(() => pending.isSaved(sighting.id), { timeoutMs, backoff: { initialMs: 20, maxMs: 20 } });
  }

  /** For a provider that is stopping. Never rejects. */
  async flush(): Promise<void> {
    const unsaved = [...this.tenants].filter(([, pending]) => pending.hasUnsaved());
    const writes = Promise.allSettled(unsaved.map(([name]) => this.reconcile(name)));
    await Promise.race([writes, whenAborted(AbortSignal.timeout(FLUSH_TIMEOUT_MS))]);
  }

  private track({ namespace, tenant }: UsageTenant): [string, PendingUsage] {
    const name = getUsageRecordName(this.store.service, { namespace, tenant });
    const pending = this.tenants.get(name) ?? new PendingUsage({ namespace, tenant });
    this.tenants.set(name, pending);
    return [name, pending];
  }

  private async reconcile(name: string): Promise<ReconcileResult> {
    try {
      const result = await (name === this.store.indexName ? this.reconcileIndex() : this.reconcileRecord(name));
      if (this.errors.delete(name)) this.notify();
      return result;
    } catch (error) {
      // The first error stays, so that retries do not rewrite the condition.
      if (!isConflict(error) && !this.errors.has(name)) {
        this.errors.set(name, getErrorMessage(error));
        this.notify();
      }
      // Unwritten hours are only in memory, so they do not wait out a long back-off.
      this.controller.enqueue(name, MAX_RETRY_MS);
      throw error;
    }
  }

  private notify(): void {
    for (const listener of this.listeners) listener();
  }

  private async reconcileIndex(): Promise<ReconcileResult> {
    const now = toUnixSeconds(Date.now());
    const kinds = Object.keys(this.deps.backEnds);
    const index = await syncIndex(this.store, { kinds, gap: this.inheritedGap, now });
    this.inheritedGap = undefined;
    // Records drop only what the index no longer promises.
    this.keepSince = getMonthStart(now, RETENTION_MONTHS);
    for (const tenant of index.tenants) this.track(tenant);
    if (performance.now() >= this.checkpointAt) {
      this.checkpointAt = performance.now() + CHECKPOINT_MS;
      for (const name of this.tenants.keys()) this.controller.enqueue(name, START_DELAY_MS);
    }
    return { afterMs: this.checkpointAt - performance.now() + 1 };
  }

  private async reconcileRecord(name: string): Promise<undefined> {
    const pending = this.tenants.get(name);
    if (!pending) return;
    const now = toUnixSeconds(Date.now());
    const { claims, ledgers } = this.deps;
    const isInLedger = (id: string): boolean => ledgers.list().some(({ data = {} }) => Object.hasOwn(data, id));
    const isTracked = (id: string): boolean => claims.byIndex("machine", id).length > 0 || isInLedger(id);
    const exists = (id: string): boolean => {
      const [claim] = claims.byIndex("machine", id);
      return (
        pending.isFresh(id, now) ||
        (claim ? isConditionTrue(claim, "Admitted") && !isUnconfirmed(claim) : isInLedger(id))
      );
    };
    const batch = pending.takeBatch();
    const revision = await syncRecord(this.store, name, {
      ...batch,
      now,
      keepSince: this.keepSince,
      isTracked,
      exists,
    });
    pending.finishBatch(batch, revision, exists);
    if (revision === undefined && pending.isEmpty()) this.tenants.delete(name);
    if (revision === 1 && batch.revision !== 1) this.controller.enqueue(this.store.indexName, END_DELAY_MS);
  }
}
