import { type Client, Informer, type InformerOptions, type Log, runTogether } from "@nodeyard/kube";
import type { KubeObject, Resource } from "@nodeyard/types";
import type { Flags } from "./flags.ts";
import { type Clusters, runLeaderElection, type Term } from "./leadership.ts";
import type { Metrics } from "./metrics.ts";

type Loop = (signal: AbortSignal) => Promise<unknown>;

/** What a service's `main.ts` wires its parts into. They all start together, and stop together. */
export class Service {
  readonly host: Client;
  readonly tenant: Client;
  private readonly loops: Loop[] = [];
  private readonly caches: Loop[] = [];
  private readonly readinessChecks: { name: string; isMet: () => boolean }[] = [];

  constructor(
    readonly flags: Flags,
    clusters: Clusters,
    readonly log: Log,
    readonly metrics: Metrics,
  ) {
    this.host = clusters.host;
    this.tenant = clusters.tenant;
  }

  /** A cache that runs in every replica, so that a standby takes over warm. The service is not ready before it is. */
  cache<T extends KubeObject, Index extends string = never>(
    client: Client,
    resource: Resource<T>,
    options: Omit<InformerOptions<T, Index>, "log"> = {},
  ): Informer<T, Index> {
    const informer = new Informer(client, resource, { ...options, log: this.log });
    this.caches.push((signal) => informer.run(signal));
    this.readyWhen(`the cache of ${resource.plural}`, () => informer.hasSynced);
    return informer;
  }

  readyWhen(name: string, isMet: () => boolean): void {
    this.readinessChecks.push({ name, isMet });
  }

  /** Work for every replica. It must end when the signal aborts. */
  start(loop: Loop): void {
    this.loops.push(loop);
  }

  /** Work for the one replica that holds the Lease. It must write through the term's clients. */
  lead(leaseName: string, work: (term: Term) => Promise<void>): void {
    const { host, tenant, log, flags } = this;
    const lease = flags.leaderElect ? { namespace: flags.namespace, name: leaseName } : undefined;
    const leading = this.metrics.gauge("leader", "1 while this replica leads.");
    const workWithMetric = (term: Term): Promise<void> => {
      leading.set(1);
      return work(term).finally(() => leading.set(0));
    };
    this.start((signal) => runLeaderElection({ host, tenant, lease, log, signal }, workWithMetric));
  }

  listFailingChecks(): string[] {
    return this.readinessChecks.filter(({ isMet }) => !isMet()).map(({ name }) => name);
  }

  /** The caches outlive the rest, so that work which is finishing never reads a frozen one. */
  async run(signal: AbortSignal): Promise<void> {
    const finished = new AbortController();
    const caching = runTogether(finished.signal, this.caches);
    await runTogether(signal, this.loops).finally(() => finished.abort());
    await caching;
  }
}
