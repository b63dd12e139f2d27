import { type Client, forwardAbort, Informer, type Log, whenAborted } from "@nodeyard/kube";
import { type KubeObject, type Resource, toKey } from "@nodeyard/types";
import { type ClusterReader, handleListError, type Lister, type ListOptions } from "./reader.ts";

export interface Change {
  listOptions: Pick<ListOptions<KubeObject>, "labelSelector">;
  /** Both are absent when an informer has lost or regained the API server. */
  before?: KubeObject;
  after?: KubeObject;
}

interface Cache<T extends KubeObject> {
  informer: Informer<T>;
  listOptions: Change["listOptions"];
  firstResponse: Promise<unknown>;
  idleTimer: NodeJS.Timeout;
}

/** Well above the intervals at which node types and machines are polled. */
const IDLE_MS = 300_000;

/**
 * Reads from informers. Each starts at the first read and stops when idle, so a cluster serves only the watches in use.
 */
export class CachedReader implements ClusterReader {
  private readonly caches = new Map<string, Cache<KubeObject>>();

  constructor(
    private readonly client: Client,
    private readonly options: { log: Log; signal: AbortSignal; onChange: (change: Change) => void },
  ) {}

  async read<T extends KubeObject>(
    resource: Resource<T>,
    listOptions: ListOptions<T> = {},
  ): Promise<Lister<T> | undefined> {
    const { informer, firstResponse } = this.watch(resource, listOptions);
    await firstResponse;
    this.options.signal.throwIfAborted();
    // After a failure, the cache may be stale.
    if (informer.failure) return handleListError(informer.failure);
    const namespace = resource.namespaced ? listOptions.namespace : undefined;
    return { isServed: true, list: () => informer.list(), get: (name) => informer.get(toKey({ namespace, name })) };
  }

  /** Starts the informer if it is not running, and does not wait for it to sync. */
  watch<T extends KubeObject>(resource: Resource<T>, listOptions: ListOptions<T>): Cache<T> {
    const { namespace, labelSelector, fieldSelector } = listOptions;
    const key = [resource.apiVersion, resource.plural, namespace, labelSelector, fieldSelector].join(" ");
    const cache = (this.caches.get(key) as Cache<T> | undefined) ?? this.start(key, resource, listOptions);
    cache.idleTimer.refresh();
    return cache;
  }

  /** Reports every object that is selected by label as changed, so that all machines are reconciled. */
  replay(): void {
    for (const { informer, listOptions } of this.caches.values()) {
      if (listOptions.labelSelector) for (const after of informer.list()) this.options.onChange({ listOptions, after });
    }
  }

  private start<T extends KubeObject>(key: string, resource: Resource<T>, listOptions: ListOptions<T>): Cache<T> {
    const { log, signal, onChange } = this.options;
    const informer = new Informer(this.client, resource, { ...listOptions, log, optionalOn: [403, 404] });
    const stop = new AbortController();
    const release = forwardAbort(stop, signal);
    const firstResponse = Promise.race([
      new Promise<void>((resolve) => informer.onStateChange(resolve)),
      whenAborted(stop.signal),
    ]);
    informer.onChange(({ before, after }) => {
      onChange({ listOptions, before, after });
      if (before && after && listOptions.affectsMachines?.(before, after)) this.replay();
    });
    informer.onStateChange(() => {
      onChange({ listOptions });
      // Retry what failed during the outage.
      if (!informer.failure) for (const after of informer.list()) onChange({ listOptions, after });
    });
    const idleTimer = setTimeout(() => {
      this.caches.delete(key);
      stop.abort();
    }, IDLE_MS).unref();
    void informer.run(stop.signal).finally(release);
    const cache = { informer, listOptions, firstResponse, idleTimer };
    this.caches.set(key, cache as unknown as Cache<KubeObject>);
    return cache;
  }
}
