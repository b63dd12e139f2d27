import { type Client, pause, repeat } from "@nodeyard/kube";
import { Namespaces } from "@nodeyard/types";

export interface ReachabilityOptions {
  /** Work that takes longer than this has the cluster probed. */
  slowMs?: number;
  probeTimeoutMs?: number;
  onRecovery: () => void;
}

/** All clusters share the provider's workers, so work on one that has gone silent fails at once, and not at its timeout. */
export class Reachability {
  private isUnresponsive = false;
  private probing?: Promise<void>;
  private readonly abandoned = new Set<string>();

  constructor(
    private readonly client: Pick<Client, "get">,
    private readonly options: ReachabilityOptions,
  ) {}

  /**
   * Work that is given up goes on until its requests time out. Until then no other with its key starts, so that a VM
   * cannot be made after it was found gone.
   */
  async guard<T>(work: () => Promise<T>, key?: string): Promise<T> {
    if (this.isUnresponsive) {
      void this.probe();
      throw createTimeoutError();
    }
    if (key !== undefined && this.abandoned.has(key))
      throw new Error("an earlier request for this machine still waits for the cluster's answer");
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

  /** A refusal is an answer too, and so is a closed port: neither keeps a worker waiting. */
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
