import type { IncomingMessage, ServerResponse } from "node:http";
import { Readable, type Transform } from "node:stream";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { constants, createGzip } from "node:zlib";
import type { Client } from "@nodeyard/kube";
import { createMetricsFilter } from "./filters/metrics.ts";
import { filterSummary, type Summary } from "./filters/summary.ts";
import type { HostCache, HostNode } from "./host-cache.ts";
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
  /** Absent if replies hold no figures of the node. */
  cpuCounters?: CpuCounters;
}

export interface RequestContext {
  request: IncomingMessage;
  response: ServerResponse;
  signal: AbortSignal;
}

/** The one format that can be filtered as it streams by. Every Prometheus client reads it. */
const METRICS_TYPE = "text/plain; version=0.0.4; charset=utf-8";
const JSON_TYPE = "application/json";

export async function handleNodeRequest(
  sources: NodeHandlerOptions,
  node: HostNode,
  route: NodeRoute,
  context: RequestContext,
): Promise<void> {
  const { tenant, hostCache, kubelets, cpuCounters } = sources;
  const { name } = node.metadata;
  const countCpu: CountCpu | undefined = cpuCounters && ((samples) => cpuCounters.advance(name, samples));
  const running = hostCache.listPodsOnNode(name).filter(({ isRunning }) => isRunning);
  const sendJson = (value: object): Promise<void> => send(context, JSON_TYPE, Readable.from([JSON.stringify(value)]));
  if (route.kind !== "healthz") checkAccept(context.request, route.kind === "metrics" ? "text/plain" : JSON_TYPE);

  switch (route.kind) {
    case "metrics": {
      const facts = countCpu && { isReal: hostCache.isShownAsReal(node), runningPods: running.length };
      const filter = createMetricsFilter({ names: hostCache, node: facts });
      const body = await kubelets.read(node, route.path, METRICS_TYPE, context.signal);
      if (route.path !== "/metrics/resource" || !countCpu) return send(context, METRICS_TYPE, body, filter);
      // Some ten lines for each of the tenant's pods.
      const own = await pipeline(body, filter, text);
      return send(context, METRICS_TYPE, Readable.from([own, await buildNodeFamilies(own, countCpu, Date.now())]));
    }
    case "summary": {
      const query = route.query.get("only_cpu_and_memory") === "true" ? "?only_cpu_and_memory=true" : "";
      const whole = await readSummary(await kubelets.read(node, route.path + query, JSON_TYPE, context.signal));
      const own = filterSummary(whole, hostCache);
      const totals = countCpu && {
        startTime: whole.node.startTime,
        ...(await buildNodeStats(own.pods, countCpu, Date.now())),
      };
      return sendJson({ ...own, node: { ...own.node, ...totals } });
    }
    // A kubelet gives these only for nodes/proxy, which would also let the proxy run commands in every pod.
    case "pods":
      return sendJson(await buildPodList(tenant, name, hostCache.listPodsOnNode(name)));
    case "runningpods":
      return sendJson(await buildPodList(tenant, name, running));
    case "healthz":
      if (!node.isReady) throw new HttpError(500, "The node is not ready.");
      return send(context, "text/plain", Readable.from(["ok"]));
  }
}

/** A summary is as large as the pods of one node make it, some hundred kilobytes. */
async function readSummary(body: Readable): Promise<Summary> {
  const whole = await text(body);
  try {
    return JSON.parse(whole) as Summary;
  } catch {
    // The parser's own message would quote other tenants' data.
    throw new Error("the kubelet's summary is not JSON");
  }
}

function isAccepted(header: string, ...wanted: string[]): boolean {
  const choices = header
    .toLowerCase()
    .split(",")
    .map((choice) => choice.split(";").map((part) => part.trim()));
  return choices.some(
    ([name = "", ...parameters]) => wanted.includes(name) && !parameters.some((p) => /^q=0(\.0*)?$/.test(p)),
  );
}

function checkAccept({ headers: { accept } }: IncomingMessage, type: string): void {
  if (accept && !isAccepted(accept, type, type.replace(/\/.*/, "/*"), "*/*")) {
    throw new HttpError(406, `This path is served as ${type}. Add that to the Accept header.`);
  }
}

/** If the source breaks off, so does the reply: a scraper must not take a part for the whole. */
function send(
  { request, response }: RequestContext,
  type: string,
  source: Readable,
  filter?: Transform,
): Promise<void> {
  const gzip = isAccepted(request.headers["accept-encoding"] ?? "", "gzip")
    ? createGzip({ level: constants.Z_BEST_SPEED })
    : undefined;
  response.writeHead(200, {
    "Content-Type": type,
    Vary: "Accept-Encoding",
    ...(gzip && { "Content-Encoding": "gzip" }),
  });
  return pipeline([source, ...[filter, gzip].filter((stage) => stage !== undefined), response]);
}
