import { type Client, forwardAbort, Informer, type Log, whenAborted } from "@nodeyard/kube";
import { type KubeObject, type Resource, toKey } from "@nodeyard/types";
import { type Selection, type Shelf, type Survey, withheld } from "./survey.ts";

export interface Change {
  selection: Pick<Selection<KubeObject>, "labelSelector">;
  /** Without either, a cache has lost or regained the API server. */
  before?: KubeObject;
  after?: KubeObject;
}

interface Cache<T extends KubeObject> {
  informer: Informer<T>;
  selection: Change["selection"];
  answered: Promise<unknown>;
  idle: NodeJS.Timeout;
}

/** Well above the intervals at which catalogues and machines are polled. */
const IDLE_MS = 300_000;

/** Watches a kind from its first reading until nobody has asked for a while, so a cluster bears only the watches needed. */
export class CachedSurvey implements Survey {
  private readonly caches = new Map<string, Cache<KubeObject>>();

  constructor(
    private readonly client: Client,
    private readonly options: { log: Log; signal: AbortSignal; onChange: (change: Change) => void },
  ) {}

  async read<T extends KubeObject>(resource: Resource<T>, selection: Selection<T> = {}): Promise<Shelf<T> | undefined> {
    const { informer, answered } = this.keep(resource, selection);
    await answered;
    this.options.signal.throwIfAborted();
    // What a cache still holds after a failure may be out of date.
    if (informer.failure) return withheld(informer.failure);
    const namespace = resource.namespaced ? selection.namespace : undefined;
    return { isServed: true, list: () => informer.list(), get: (name) => informer.get(toKey({ namespace, name })) };
  }

  /** Starts the watch if need be, and does not wait for it. */
  keep<T extends KubeObject>(resource: Resource<T>, selection: Selection<T>): Cache<T> {
    const { namespace, labelSelector, fieldSelector } = selection;
    const key = [resource.apiVersion, resource.plural, namespace, labelSelector, fieldSelector].join(" ");
    const cache = (this.caches.get(key) as Cache<T> | undefined) ?? this.start(key, resource, selection);
    cache.idle.refresh();
    return cache;
  }

  /** Tells of every object that is selected by label, as if it had changed. Those are the machines'. */
  replay(): void {
    for (const { informer, selection } of this.caches.values()) {
      if (selection.labelSelector) for (const after of informer.list()) this.options.onChange({ selection, after });
    }
  }

  private start<T extends KubeObject>(key: string, resource: Resource<T>, selection: Selection<T>): Cache<T> {
    const { log, signal, onChange } = this.options;
    const informer = new Informer(this.client, resource, { ...selection, log, optionalOn: [403, 404] });
    const stop = new AbortController();
    const release = forwardAbort(stop, signal);
    const answered = Promise.race([
      new Promise<void>((resolve) => informer.onState(resolve)),
      whenAborted(stop.signal),
    ]);
    informer.onChange(({ before, after }) => {
      onChange({ selection, before, after });
      if (before && after && selection.affectsMachines?.(before, after)) this.replay();
    });
    informer.onState(() => {
      onChange({ selection });
      // What could not be done during an outage may be possible again.
      if (!informer.failure) for (const after of informer.list()) onChange({ selection, after });
    });
    const idle = setTimeout(() => {
      this.caches.delete(key);
      stop.abort();
    }, IDLE_MS).unref();
    void informer.run(stop.signal).finally(release);
    const cache = { informer, selection, answered, idle };
    this.caches.set(key, cache as unknown as Cache<KubeObject>);
    return cache;
  }
}
