import { keyOf, type KubeObject, messageOf, type Resource } from "@nodeyard/types";
import type { Client, Scope } from "./client.ts";
import { ApiError, hasCode, isOutOfRange } from "./errors.ts";
import type { Log } from "./log.ts";
import { type Indexer, Store } from "./store.ts";
import { type Backoff, backoffMs, jitter, pause, whenAborted } from "./timing.ts";
import type { WatchEvent } from "./watch.ts";

export interface InformerOptions<T, Index extends string> extends Scope {
  log: Log;
  indexes?: Record<Index, Indexer<T>>;
  /** Keeps only what the service reads. It must keep the name, namespace, UID and resource version. */
  trim?: (object: T) => T;
  /** Refusals that are no failure: 404 for a CRD that may be missing, 403 for a right that may be. It keeps trying. */
  optionalOn?: number[];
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
  private resourceVersion?: string;
  private watching = false;
  private lastError?: unknown;
  private readonly stateHandlers = new Set<() => void>();

  constructor(
    private readonly client: Client,
    readonly resource: Resource<T>,
    private readonly options: InformerOptions<T, Index>,
  ) {
    this.store = new Store(options.indexes);
  }

  /** Whether the cache has been filled once. */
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

  /** Hears when the cache is first filled, and when a failure begins, changes its status code or ends. */
  onState(handler: () => void): void {
    this.stateHandlers.add(handler);
  }

  /** Rejects if the signal aborts first. */
  async synced(signal: AbortSignal): Promise<void> {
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

  lookUp(index: Index, value: string): T[] {
    return this.store.lookUp(index, value);
  }

  /** The handler first hears of every object already in the cache. Call the result to stop. */
  onChange(handler: ChangeHandler<T>): () => void {
    this.handlers.add(handler);
    for (const key of this.store.keys()) handler({ key, after: this.store.get(key) });
    return () => this.handlers.delete(handler);
  }

  /** Hears only of later changes to one object. Call the result to stop. */
  onKey(wanted: string, handler: () => void): () => void {
    const filter: ChangeHandler<T> = ({ key }) => key === wanted && handler();
    this.handlers.add(filter);
    return () => this.handlers.delete(filter);
  }

  async run(signal: AbortSignal): Promise<void> {
    let failures = 0;
    while (!signal.aborted) {
      let watchedFrom = Infinity;
      try {
        this.resourceVersion ??= await this.relist(signal);
        watchedFrom = performance.now();
        await this.watch(this.resourceVersion, signal);
      } catch (error) {
        if (signal.aborted) break;
        this.watching = false;
        this.recover(error);
      }
      failures = performance.now() - watchedFrom >= HEALTHY_WATCH_MS ? 0 : failures + 1;
      if (failures > 0) await pause(backoffMs(RETRY, failures), signal);
    }
    this.watching = false;
  }

  private recover(error: unknown): void {
    const { log, optionalOn = [] } = this.options;
    const fields = { kind: this.resource.kind, error: messageOf(error) };
    const isWithheld = hasCode(error, ...optionalOn);
    if (isWithheld) this.firstList.abort();
    if (!isOutOfRange(error)) this.setFailure(error);
    if (isWithheld || isOutOfRange(error)) {
      this.resourceVersion = undefined;
      log.debug(fields, "cache is listing again");
    } else {
      log.warn(fields, "cache lost the API server, retrying");
    }
  }

  private setFailure(error: unknown): void {
    const stateOf = (failure: unknown): unknown => (failure instanceof ApiError ? failure.code : failure !== undefined);
    const isNew = stateOf(error) !== stateOf(this.lastError);
    this.lastError = error;
    if (isNew) for (const handler of this.stateHandlers) handler();
  }

  private async relist(signal: AbortSignal): Promise<string> {
    const listed = new Map<string, T | undefined>();
    let resourceVersion = "";
    for await (const page of this.client.pages(this.resource, { ...this.options, signal })) {
      for (const item of page.items) listed.set(keyOf(item.metadata), this.trim(item));
      resourceVersion = page.resourceVersion;
    }
    // The cache changes only once the list is whole, and handlers run only once the cache is.
    for (const key of this.store.keys()) if (!listed.has(key)) listed.set(key, undefined);
    const changes = [...listed]
      .filter(([key, after]) => this.store.get(key)?.metadata.resourceVersion !== after?.metadata.resourceVersion)
      .map(([key, after]) => ({ key, before: this.store.set(key, after), after }));
    this.watching = true;
    const isFirst = !this.hasSynced;
    this.firstList.abort();
    if (isFirst) for (const handler of this.stateHandlers) handler();
    for (const change of changes) this.notify(change);
    return resourceVersion;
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
    const { resourceVersion } = object.metadata;
    if (type !== "BOOKMARK") {
      const key = keyOf(object.metadata);
      const after = type === "DELETED" ? undefined : this.trim(object);
      this.notify({ key, before: this.store.set(key, after), after });
    }
    this.resourceVersion = resourceVersion;
  }

  /** Managed fields are often half of an object, and a write without them leaves them as they are. */
  private trim(object: T): T {
    delete object.metadata.managedFields;
    return this.options.trim ? this.options.trim(object) : object;
  }

  private notify(change: Parameters<ChangeHandler<T>>[0]): void {
    for (const handler of this.handlers) {
      try {
        handler(change);
      } catch (error) {
        this.options.log.error({ key: change.key, error: messageOf(error) }, "a change handler failed");
      }
    }
  }
}
