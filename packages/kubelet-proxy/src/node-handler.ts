import type { IncomingMessage, ServerResponse } from "node:http";
import { Readable, type Transform } from "node:stream";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { constants, createGzip } from "node:zlib";
import type { Client } from "@nodeyard/kube";
import { createMetricsFilter } from "./filters/metrics.ts";
import { filterSummary, type Summary } from "./filters/summary.ts";
import { checkAccept, isGzipAccepted } from "./headers.ts";
import type { HostCache } from "./host/cache.ts";
import type { HostNode } from "./host/nodes.ts";
import { HttpError } from "./http-error.ts";
import type { CpuCounters } from "./node-usage/cpu-counters.ts";
import { buildNodeFamilies, buildNodeStats, type CountCpu } from "./node-usage/totals.ts";
import type { NodeRoute } from "./routes.ts";
import { buildPodList } from "./tenant-pods.ts";
import type { Kubelets } from "./upstream/kubelets.ts";

export interface NodeHandlerOptions {
  tenant: Client;
  hostCache: HostCache;
  kubelets: Kubelets;
  /** Absent when `nodeTotals` is off. */
  cpuCounters?: CpuCounters;
}

export interface RequestContext {
  request: IncomingMessage;
  response: ServerResponse;
  signal: AbortSignal;
}

/** The one format that can be filtered as a stream. Every Prometheus client reads it. */
const METRICS_TYPE = "text/plain; version=0.0.4; charset=utf-8";
const JSON_TYPE = "application/json";

export async function handleNodeRequest(
  options: NodeHandlerOptions,
  node: HostNode,
  route: NodeRoute,
  context: RequestContext,
): Promise<void> {
  const { tenant, hostCache, kubelets, cpuCounters } = options;
  const { name } = node.metadata;
  const countCpu: CountCpu | undefined = cpuCounters && ((samples) => cpuCounters.advance(name, samples));
  const running = hostCache.listPodsOnNode(name).filter(({ isRunning }) => isRunning);
  const sendJson = (value: object): Promise<void> => send(context, JSON_TYPE, Readable.from([JSON.stringify(value)]));
  if (route.kind !== "healthz")
    checkAccept(context.request.headers.accept, route.kind === "metrics" ? "text/plain" : JSON_TYPE);

  switch (route.kind) {
    case "metrics": {
      const nodeInfo = countCpu && { isReal: hostCache.canSeeMachineSize(node), runningPods: running.length };
      const filter = createMetricsFilter({ names: hostCache, node: nodeInfo });
      const body = await kubelets.read(node, route.path, METRICS_TYPE, context.signal);
      if (route.path !== "/metrics/resource" || !countCpu) return send(context, METRICS_TYPE, body, filter);
      // Buffered, which is cheap: about ten lines for each of the tenant's pods.
      const filtered = await pipeline(body, filter, text);
      return send(
        context,
        METRICS_TYPE,
        Readable.from([filtered, await buildNodeFamilies(filtered, countCpu, Date.now())]),
      );
    }
    case "summary": {
      const query = route.query.get("only_cpu_and_memory") === "true" ? "?only_cpu_and_memory=true" : "";
      const unfiltered = await readSummary(await kubelets.read(node, route.path + query, JSON_TYPE, context.signal));
      const filtered = filterSummary(unfiltered, hostCache);
      const totals = countCpu && {
        startTime: unfiltered.node.startTime,
        ...(await buildNodeStats(filtered.pods, countCpu, Date.now())),
      };
      return sendJson({ ...filtered, node: { ...filtered.node, ...totals } });
    }
    // A kubelet serves these only with nodes/proxy, which would also let the proxy run commands in every pod.
    case "pods":
      return sendJson(await buildPodList(tenant, name, hostCache.listPodsOnNode(name)));
    case "runningpods":
      return sendJson(await buildPodList(tenant, name, running));
    case "healthz":
      if (!node.isReady) throw new HttpError(500, "The node is not ready.");
      return send(context, "text/plain", Readable.from(["ok"]));
  }
}

/** A summary covers one node's pods, so it is at most a few hundred kilobytes. */
async function readSummary(body: Readable): Promise<Summary> {
  const unfiltered = await text(body);
  try {
    return JSON.parse(unfiltered) as Summary;
  } catch {
    // The parser's own message would quote other tenants' data.
    throw new Error("the kubelet's summary is not JSON");
  }
}

/** If the source fails, the response is aborted, so that a scraper does not accept a truncated one. */
function send(
  { request, response }: RequestContext,
  type: string,
  source: Readable,
  filter?: Transform,
): Promise<void> {
  const gzip = isGzipAccepted(request.headers["accept-encoding"])
    ? createGzip({ level: constants.Z_BEST_SPEED })
    : undefined;
  response.writeHead(200, {
    "Content-Type": type,
    Vary: "Accept-Encoding",
    ...(gzip && { "Content-Encoding": "gzip" }),
  });
  return pipeline([source, ...[filter, gzip].filter((stage) => stage !== undefined), response]);
}
