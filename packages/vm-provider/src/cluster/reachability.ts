import { type Client, pause, repeat } from "@nodeyard/kube";
import { Namespaces } from "@nodeyard/types";

export interface ReachabilityOptions {
  /** The cluster is probed when work takes longer than this. */
  slowMs?: number;
  probeTimeoutMs?: number;
  onRecovery: () => void;
}

/**
 * A circuit breaker. All clusters share the provider's workers, so work on an unresponsive one fails without waiting
 * for its timeout.
 */
export class Reachability {
  private isUnresponsive = false;
  private probing?: Promise<void>;
  private readonly abandoned = new Set<string>();

  constructor(
    private readonly client: Pick<Client, "get">,
    private readonly options: ReachabilityOptions,
  ) {}

  /**
   * Abandoned work keeps running until its requests time out. Until then no other work with its key starts, so that a
   * VM cannot be created after it was reported gone.
   */
  async guard<T>(work: () => Promise<T>, key?: string): Promise<T> {
    if (this.isUnresponsive) {
      void this.probe();
      throw createTimeoutError();
    }
    if (key !== undefined && this.abandoned.has(key))
      throw new Error("an earlier request for this machine is still in flight");
    const { slowMs = 500 } = this.options;
    const stop = new AbortController();
    const result = work();
    let isSettled = false;
    const settled = Promise.allSettled([result]).then(() => {
      isSettled = true;
      stop.abort();
    });
    await pause(slowMs, stop.signal);
    await repeat(stop.signal, slowMs, async () => {
      await Promise.race([settled, this.probe()]);
      if (this.isUnresponsive) stop.abort();
    });
    if (isSettled) return result;
    if (key !== undefined) {
      this.abandoned.add(key);
      void settled.then(() => this.abandoned.delete(key));
    }
    throw createTimeoutError();
  }

  /** Only a timeout counts as unresponsive. An error response or a closed port blocks no worker. */
  private probe(): Promise<void> {
    this.probing ??= (async () => {
      const signal = AbortSignal.timeout(this.options.probeTimeoutMs ?? 5000);
      const wasUnresponsive = this.isUnresponsive;
      this.isUnresponsive = await this.client.get(Namespaces, { name: "kube-system" }, { signal }).then(
        () => false,
        () => signal.aborted,
      );
      this.probing = undefined;
      if (wasUnresponsive && !this.isUnresponsive) this.options.onRecovery();
    })();
    return this.probing;
  }
}

function createTimeoutError(): Error {
  return new Error("requests to the cluster's API server time out. Check that it runs, and the network to it.");
}
