// Adds Karpenter's own metrics to the shim's. ../../bridge/metrics.go is the other end.
import { once } from "node:events";
import { get, type IncomingMessage } from "node:http";
import type { Metrics } from "@nodeyard/service";

export interface ScrapeLimits {
  timeoutMs: number;
  maxBytes: number;
}

/** Well within Prometheus's default of 10 s. The size allows for about 50,000 pods, or 1,000 nodes. */
const LIMITS: ScrapeLimits = { timeoutMs: 3000, maxBytes: 16 * 1024 * 1024 };

export class KarpenterScraper {
  private socket?: string;
  private pending?: Promise<Buffer[]>;
  private readonly up;
  private readonly dropped;

  constructor(
    metrics: Metrics,
    private readonly limits = LIMITS,
  ) {
    this.up = metrics.gauge("karpenter_up", "1 if Karpenter has given its metrics for this scrape.");
    this.dropped = metrics.gauge("karpenter_dropped_series", "Karpenter's series that this scrape had no space for.");
    // Scrapes that overlap share one read, and its memory.
    metrics.addSource(() => (this.pending ??= this.scrape().finally(() => (this.pending = undefined))));
  }

  /** Scrapes the bridge that calls this socket, for as long as `work` runs. */
  async scrapeDuring(shimSocket: string, work: Promise<void>): Promise<void> {
    this.socket = `${shimSocket}.metrics`;
    await work.finally(() => (this.socket = undefined));
  }

  private async scrape(): Promise<Buffer[]> {
    // A Karpenter that is dead or hangs must not cost the metrics that say so.
    const result = this.socket ? await readMetrics(this.socket, this.limits).catch(() => undefined) : undefined;
    this.up.set(result ? 1 : 0);
    this.dropped.set(result?.dropped ?? 0);
    return result?.chunks ?? [];
  }
}

/** Rejects unless it has the whole reply, because half a line would make Prometheus refuse the scrape. */
async function readMetrics(
  socketPath: string,
  { timeoutMs, maxBytes }: ScrapeLimits,
): Promise<{ chunks: Buffer[]; dropped: number }> {
  const signal = AbortSignal.timeout(timeoutMs);
  const request = get({ socketPath, path: `/metrics?limit=${maxBytes}`, agent: false, signal });
  // After the headers, the response reports the same error.
  request.on("error", () => undefined);
  const [response] = (await once(request, "response")) as [IncomingMessage];
  if (response.statusCode !== 200 || !(Number(response.headers["content-length"]) <= maxBytes)) {
    response.destroy();
    throw new Error("the bridge's reply is not its metrics, or is too large");
  }
  return { chunks: (await response.toArray()) as Buffer[], dropped: Number(response.headers["dropped-series"]) || 0 };
}
