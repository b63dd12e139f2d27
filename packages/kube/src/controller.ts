import { getErrorMessage, type KubeObject, parseKey, toKey } from "@nodeyard/types";
import { isConflict, isNotFound } from "./errors.ts";
import type { Informer } from "./informer.ts";
import type { Log } from "./log.ts";
import { type Fairness, Queue } from "./queue.ts";
import { whenAborted } from "./timing.ts";

/** Undefined when the key is done, else when to requeue it. */
export type ReconcileResult = { afterMs: number } | undefined;

/** Moves the actual state of one key towards the desired state. It gets no event: it must work from any state. */
export type Reconcile = (key: string) => Promise<ReconcileResult | void>;

export interface ControllerMetrics {
  /** The controller runs until the signal aborts. */
  trackController(controller: string, getQueueDepth: () => number, signal: AbortSignal): void;
  recordReconcile(sample: { controller: string; result: "success" | "error"; seconds: number }): void;
}

export interface ControllerOptions {
  name: string;
  log: Log;
  reconcile: Reconcile;
  metrics?: ControllerMetrics;
  workers?: number;
  /** For a controller that serves several tenants. */
  fairness?: Fairness;
  /** Every known key is reconciled this often, in case something changed that no watch shows. */
  resyncMs?: number;
}

interface Source {
  waitForSync(signal: AbortSignal): Promise<void>;
  subscribe(): () => void;
  resync(): void;
}

export class Controller {
  private readonly queue: Queue;
  private readonly sources: Source[] = [];

  constructor(private readonly options: ControllerOptions) {
    this.queue = new Queue(undefined, options.fairness);
  }

  /** Reconciles the keys that an object maps to, both before and after each change. Default: its own key. */
  watch<T extends KubeObject, Index extends string>(
    informer: Informer<T, Index>,
    mapToKeys: (object: T) => (string | undefined)[] = (object) => [toKey(object.metadata)],
  ): this {
    const enqueue = (objects: (T | undefined)[]): void => {
      const keys = new Set(objects.flatMap((object) => (object ? mapToKeys(object) : [])));
      for (const key of keys) if (key) this.queue.add(key);
    };
    this.sources.push({
      waitForSync: (signal) => informer.waitForSync(signal),
      subscribe: () => informer.onChange(({ before, after }) => enqueue([before, after])),
      resync: () => enqueue(informer.list()),
    });
    return this;
  }

  /** With a delay, a burst of changes shares one reconcile. */
  enqueue(key: string, delayMs?: number): void {
    if (delayMs === undefined) this.queue.add(key);
    else this.queue.addAfter(key, delayMs);
  }

  /** Starts once every watched cache has synced. When the signal aborts, it finishes the active keys and resolves. */
  async run(signal: AbortSignal): Promise<void> {
    const { name, metrics, workers = 4, resyncMs = 300_000 } = this.options;
    metrics?.trackController(name, () => this.queue.depth, signal);
    await Promise.allSettled(this.sources.map((source) => source.waitForSync(signal)));
    if (signal.aborted) return;

    const subscriptions = this.sources.map((source) => source.subscribe());
    const resync = setInterval(() => this.sources.forEach((source) => source.resync()), resyncMs);
    const working = Array.from({ length: workers }, () => this.work());
    await whenAborted(signal);
    clearInterval(resync);
    for (const unsubscribe of subscriptions) unsubscribe();
    this.queue.close();
    await Promise.all(working);
  }

  private async work(): Promise<void> {
    const { name: controller, metrics } = this.options;
    for (let key = await this.queue.take(); key !== undefined; key = await this.queue.take()) {
      const started = performance.now();
      const result = await this.reconcile(key);
      const seconds = (performance.now() - started) / 1000;
      metrics?.recordReconcile({ controller, result, seconds });
    }
  }

  private async reconcile(key: string): Promise<"success" | "error"> {
    const { name: controller, log, reconcile } = this.options;
    try {
      const outcome = await reconcile(key);
      if (outcome) this.queue.addAfter(key, outcome.afterMs);
      this.queue.succeeded(key);
      return "success";
    } catch (error) {
      // These only mean that the cache was a moment behind.
      const isStale = isConflict(error) || isNotFound(error, parseKey(key).name);
      log[isStale ? "debug" : "error"]({ controller, key, error: getErrorMessage(error) }, "reconcile failed");
      this.queue.failed(key);
      return "error";
    }
  }
}
