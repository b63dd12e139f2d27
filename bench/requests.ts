// Counts requests by an API server's own metrics, which cost a measurement nothing, unlike an audit log.
import type { Cluster } from "@nodeyard/lab";

export interface RequestCount {
  verb: string;
  /** With its subresource, such as `machineclaims/status`. */
  resource: string;
  count: number;
}

const READS = ["GET", "LIST", "WATCH"];

/** The result gives the requests that have ended since this call. A watch counts when it ends. */
export async function countRequests(cluster: Cluster): Promise<() => Promise<RequestCount[]>> {
  const before = await readTotals(cluster);
  return async () =>
    [...(await readTotals(cluster))].flatMap(([key, total]) => {
      const [verb = "", resource = ""] = key.split(" ");
      const count = total - (before.get(key) ?? 0);
      return resource && count > 0 ? [{ verb, resource, count }] : [];
    });
}

/** The result gives how many events the server has sent to watches since this call. */
export async function countWatchEvents(cluster: Cluster): Promise<() => Promise<number>> {
  const read = async (): Promise<number> =>
    (await readCounter(cluster, "apiserver_watch_events_total")).reduce((sum, { value }) => sum + value, 0);
  const before = await read();
  return async () => (await read()) - before;
}

export function isWrite({ verb }: RequestCount): boolean {
  return !READS.includes(verb);
}

export function sumRequests(counts: RequestCount[]): number {
  return counts.reduce((sum, { count }) => sum + count, 0);
}

async function readTotals(cluster: Cluster): Promise<Map<string, number>> {
  const totals = new Map<string, number>();
  for (const { labels, value } of await readCounter(cluster, "apiserver_request_total")) {
    const read = (name: string): string => new RegExp(`\\b${name}="(.*?)"`).exec(labels)?.[1] ?? "";
    const resource = read("resource") && [read("resource"), read("subresource")].filter(Boolean).join("/");
    const key = `${read("verb")} ${resource}`;
    totals.set(key, (totals.get(key) ?? 0) + value);
  }
  return totals;
}

async function readCounter({ client }: Cluster, name: string): Promise<{ labels: string; value: number }[]> {
  const metrics = await client.text({ method: "GET", path: "/metrics" });
  const lines = metrics.matchAll(new RegExp(`^${name}\\{(.*)\\} (\\S+)$`, "gm"));
  return [...lines].map(([, labels = "", value]) => ({ labels, value: Number(value) }));
}
