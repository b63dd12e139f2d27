import { isDeepStrictEqual } from "node:util";
import { getErrorMessage, type KubeObject, type Resource, toKey } from "@nodeyard/types";
import type { Client } from "./client.ts";
import { ApiError, hasCode, isResourceVersionInvalid } from "./errors.ts";
import type { Log } from "./log.ts";
import { repeat } from "./loops.ts";
import type { Scope } from "./paths.ts";
import { type Indexer, Store } from "./store.ts";
import { type Backoff, computeBackoffMs, jitter, whenAborted } from "./timing.ts";
import type { WatchEvent } from "./watch.ts";

export interface InformerOptions<T, Index extends string> extends Scope {
  log: Log;
  indexes?: Record<Index, Indexer<T>>;
  /** Keeps only what the service reads. It must keep the name, namespace, UID and resource version. If it throws, the object is kept whole. */
  trim?: (object: T) => T;
  /** Status codes that count as an empty list: 404 for an optional CRD, 403 for an optional permission. It keeps trying. */
  optionalOn?: number[];
  /** For a reader of the times at which the server took each write. */
  keepsManagedFields?: boolean;
  pageSize?: number;
  /** With `watchGraceMs`, the longest that a dead connection goes unnoticed. */
  watchTimeoutSeconds?: number;
  watchGraceMs?: number;
}

/** `before` is undefined for a new object, and `after` for a deleted one. */
export type ChangeHandler<T> = (change: { key: string; before?: T; after?: T }) => void;

const RETRY: Backoff = { initialMs: 100, maxMs: 5000 };
/** A watch that lasted this long worked, however it ended. */
const HEALTHY_WATCH_MS = 1000;

/** A cache of one kind of object that lists, watches, and recovers from everything by itself. Treat its objects as read-only. */
export class Informer<T extends KubeObject, Index extends string = never> {
  private readonly store: Store<T, Index>;
  private readonly handlers = new Set<ChangeHandler<T>>();
  private readonly firstList = new AbortController();
  private resourceVersion = "";
  /** The sockets of the server that the last list came from, for as long as a watch may go on from that list. */
  private listedFrom?: unknown;
  private hasMissedList = false;
  private watching = false;
  private lastError?: unknown;
  private readonly stateHandlers = new Set<() => void>();
  private readonly outageHandlers = new Set<() => void>();

  constructor(
    private readonly client: Client,
    readonly resource: Resource<T>,
    private readonly options: InformerOptions<T, Index>,
  ) {
    this.store = new Store(options.indexes, (key, error) => this.logFailure("an index", key, error));
  }

  /** Whether the first list has completed. */
  get hasSynced(): boolean {
    return this.firstList.signal.aborted;
  }

  /** Whether the cache is following the server, as far as it can tell. If not, absence from it proves nothing. */
  get isCurrent(): boolean {
    return this.watching;
  }

  /** Why it cannot list or watch, from the first failure until a watch is open again. */
  get failure(): unknown {
    return this.lastError;
  }

  /** The handler is called when the cache first syncs, and when a failure begins, changes its status code or ends. */
  onStateChange(handler: () => void): void {
    this.stateHandlers.add(handler);
  }

  /** The handler is called after a relist that follows an outage or a restore. Other caches of that server may be stale. */
  onOutageEnd(handler: () => void): void {
    this.outageHandlers.add(handler);
  }

  /** Rejects if the signal aborts first. */
  async waitForSync(signal: AbortSignal): Promise<void> {
    await Promise.race([whenAborted(this.firstList.signal), whenAborted(signal)]);
    signal.throwIfAborted();
  }

  get(key: string): T | undefined {
    return this.store.get(key);
  }

  get size(): number {
    return this.store.size;
  }

  list(): T[] {
    return this.store.list();
  }

  byIndex(index: Index, value: string): T[] {
    return this.store.byIndex(index, value);
  }

  /** The handler is first called for every object already in the cache. Call the result to stop. */
  onChange(handler: ChangeHandler<T>): () => void {
    this.handlers.add(handler);
    for (const key of this.store.keys()) handler({ key, after: this.store.get(key) });
    return () => this.handlers.delete(handler);
  }

  /** The handler is called only for later changes to one object. Call the result to stop. */
  onKey(wanted: string, handler: () => void): () => void {
    const filter: ChangeHandler<T> = ({ key }) => key === wanted && handler();
    this.handlers.add(filter);
    return () => this.handlers.delete(filter);
  }

  async run(signal: AbortSignal): Promise<void> {
    let failures = 0;
    const getDelayMs = (): number => (failures > 0 ? computeBackoffMs(RETRY, failures) : 0);
    await repeat(signal, getDelayMs, async () => {
      failures = (await this.listAndWatch(signal)) >= HEALTHY_WATCH_MS ? 0 : failures + 1;
    });
    this.watching = false;
  }

  /** Resolves with how long the watch lasted, in milliseconds. */
  private async listAndWatch(signal: AbortSignal): Promise<number> {
    let watchedFrom: number | undefined;
    try {
      const { watches } = await this.client.route();
      if (this.listedFrom !== watches) await this.relist(signal);
      this.listedFrom = watches;
      watchedFrom = performance.now();
      await this.watch(this.resourceVersion, signal);
    } catch (error) {
      this.watching = false;
      if (!signal.aborted) this.recover(error);
    }
    return watchedFrom === undefined ? 0 : performance.now() - watchedFrom;
  }

  /**
   * A broken watch is never resumed. The server may have been restored or recreated meanwhile, and it silently accepts a
   * watch from a revision of its other history.
   */
  private recover(error: unknown): void {
    this.hasMissedList = this.hasSynced && this.listedFrom === undefined;
    this.listedFrom = undefined;
    const { log, optionalOn = [] } = this.options;
    const fields = { kind: this.resource.kind, error: getErrorMessage(error) };
    const isOptional = hasCode(error, ...optionalOn);
    if (isOptional) this.firstList.abort();
    if (!isResourceVersionInvalid(error)) this.setFailure(error);
    if (isOptional || isResourceVersionInvalid(error)) {
      log.debug(fields, "cache is listing again");
    } else {
      log.warn(fields, "cache lost the API server, retrying");
    }
  }

  private setFailure(error: unknown): void {
    const classifyFailure = (failure: unknown): unknown =>
      failure instanceof ApiError ? failure.code : failure !== undefined;
    const isNew = classifyFailure(error) !== classifyFailure(this.lastError);
    this.lastError = error;
    if (isNew) for (const handler of this.stateHandlers) handler();
  }

  private async relist(signal: AbortSignal): Promise<void> {
    const listed = new Map<string, T | undefined>();
    let resourceVersion = "";
    for await (const page of this.client.listPages(this.resource, { ...this.options, signal })) {
      for (const item of page.items) listed.set(toKey(item.metadata), this.trim(item));
      resourceVersion = page.resourceVersion;
    }
    // The cache changes only once the list is complete, and handlers run only once the cache is.
    for (const key of this.store.keys()) if (!listed.has(key)) listed.set(key, undefined);
    // After a restore, one resource version can stand for two contents.
    const changes = [...listed]
      .filter(([key, after]) => !isDeepStrictEqual(this.store.get(key), after))
      .map(([key, after]) => ({ key, before: this.store.set(key, after), after }));
    const hadOutage = this.hasMissedList || Number(resourceVersion) < Number(this.resourceVersion);
    this.resourceVersion = resourceVersion;
    this.hasMissedList = false;
    this.watching = true;
    const isFirst = !this.hasSynced;
    this.firstList.abort();
    if (isFirst) for (const handler of this.stateHandlers) handler();
    for (const change of changes) this.notify(change);
    if (hadOutage) for (const handler of this.outageHandlers) handler();
  }

  private watch(resourceVersion: string, signal: AbortSignal): Promise<void> {
    const { watchTimeoutSeconds = 30, watchGraceMs = 5000 } = this.options;
    return this.client.watch(this.resource, this.options, {
      resourceVersion,
      signal,
      timeoutSeconds: Math.ceil(jitter(watchTimeoutSeconds)),
      graceMs: watchGraceMs,
      onOpen: () => {
        this.watching = true;
        this.setFailure(undefined);
      },
      onEvent: (event) => this.receive(event),
    });
  }

  private receive({ type, object }: WatchEvent<T>): void {
    const { resourceVersion = this.resourceVersion } = object.metadata;
    if (type !== "BOOKMARK") {
      const key = toKey(object.metadata);
      const after = type === "DELETED" ? undefined : this.trim(object);
      this.notify({ key, before: this.store.set(key, after), after });
    }
    this.resourceVersion = resourceVersion;
  }

  /** Managed fields are often half of an object, and a write without them leaves them as they are. */
  private trim(object: T): T {
    if (!this.options.keepsManagedFields) delete object.metadata.managedFields;
    try {
      return this.options.trim ? this.options.trim(object) : object;
    } catch (error) {
      // Leaving it out would say that it is gone.
      this.logFailure("trimming", toKey(object.metadata), error);
      return object;
    }
  }

  private notify(change: Parameters<ChangeHandler<T>>[0]): void {
    for (const handler of this.handlers) {
      try {
        handler(change);
      } catch (error) {
        this.logFailure("a change handler", change.key, error);
      }
    }
  }

  private logFailure(step: string, key: string, error: unknown): void {
    this.options.log.error({ kind: this.resource.kind, key, error: getErrorMessage(error) }, `${step} failed`);
  }
}
