import type { IncomingMessage, ServerResponse } from "node:http";
import { Readable, type Transform } from "node:stream";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { constants, createGzip } from "node:zlib";
import type { Client } from "@nodeyard/kube";
import type { Directory, HostNode } from "./directory.ts";
import { metricsStream } from "./filters/metrics.ts";
import { type Summary, tenantSummary } from "./filters/summary.ts";
import type { CpuCounters } from "./node-usage/cpu-counters.ts";
import { buildNodeFamilies, buildNodeStats, type CountCpu } from "./node-usage/totals.ts";
import { Refusal } from "./refusal.ts";
import type { NodeRoute } from "./routes.ts";
import { podList } from "./tenant-pods.ts";
import type { Kubelets } from "./upstream/kubelets.ts";

export interface NodeSources {
  tenant: Client;
  directory: Directory;
  kubelets: Kubelets;
  /** Absent if replies hold no figures of the node. */
  cpuCounters?: CpuCounters;
}

export interface Call {
  request: IncomingMessage;
  response: ServerResponse;
  callerGone: AbortSignal;
}

/** The one format that can be filtered as it streams by. Every Prometheus client reads it. */
const METRICS_TYPE = "text/plain; version=0.0.4; charset=utf-8";
const JSON_TYPE = "application/json";

export async function answerForNode(sources: NodeSources, node: HostNode, route: NodeRoute, call: Call): Promise<void> {
  const { tenant, directory, kubelets, cpuCounters } = sources;
  const { name } = node.metadata;
  const countCpu: CountCpu | undefined = cpuCounters && ((samples) => cpuCounters.advance(name, samples));
  const running = directory.podsOn(name).filter(({ isRunning }) => isRunning);
  const sendJson = (value: object): Promise<void> => send(call, JSON_TYPE, Readable.from([JSON.stringify(value)]));
  if (route.kind !== "healthz") checkAccept(call.request, route.kind === "metrics" ? "text/plain" : JSON_TYPE);

  switch (route.kind) {
    case "metrics": {
      const facts = countCpu && { isReal: directory.isShownAsReal(node), runningPods: running.length };
      const filter = metricsStream({ names: directory, node: facts });
      const body = await kubelets.read(node, route.path, METRICS_TYPE, call.callerGone);
      if (route.path !== "/metrics/resource" || !countCpu) return send(call, METRICS_TYPE, body, filter);
      // Some ten lines for each of the tenant's pods.
      const own = await pipeline(body, filter, text);
      return send(call, METRICS_TYPE, Readable.from([own, await buildNodeFamilies(own, countCpu, Date.now())]));
    }
    case "summary": {
      const query = route.query.get("only_cpu_and_memory") === "true" ? "?only_cpu_and_memory=true" : "";
      const whole = await readSummary(await kubelets.read(node, route.path + query, JSON_TYPE, call.callerGone));
      const own = tenantSummary(whole, directory);
      const totals = countCpu && {
        startTime: whole.node.startTime,
        ...(await buildNodeStats(own.pods, countCpu, Date.now())),
      };
      return sendJson({ ...own, node: { ...own.node, ...totals } });
    }
    // A kubelet gives these only for nodes/proxy, which would also let the proxy run commands in every pod.
    case "pods":
      return sendJson(await podList(tenant, name, directory.podsOn(name)));
    case "runningpods":
      return sendJson(await podList(tenant, name, running));
    case "healthz":
      if (!node.isReady) throw new Refusal(500, "The node is not ready.");
      return send(call, "text/plain", Readable.from(["ok"]));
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

function offers(header: string, ...wanted: string[]): boolean {
  const choices = header
    .toLowerCase()
    .split(",")
    .map((choice) => choice.split(";").map((part) => part.trim()));
  return choices.some(
    ([name = "", ...parameters]) => wanted.includes(name) && !parameters.some((p) => /^q=0(\.0*)?$/.test(p)),
  );
}

function checkAccept({ headers: { accept } }: IncomingMessage, type: string): void {
  if (accept && !offers(accept, type, type.replace(/\/.*/, "/*"), "*/*")) {
    throw new Refusal(406, `This path is served as ${type}. Add that to the Accept header.`);
  }
}

/** If the source breaks off, so does the reply: a scraper must not take a part for the whole. */
function send({ request, response }: Call, type: string, source: Readable, filter?: Transform): Promise<void> {
  const gzip = offers(request.headers["accept-encoding"] ?? "", "gzip")
    ? createGzip({ level: constants.Z_BEST_SPEED })
    : undefined;
  response.writeHead(200, {
    "Content-Type": type,
    Vary: "Accept-Encoding",
    ...(gzip && { "Content-Encoding": "gzip" }),
  });
  return pipeline([source, ...[filter, gzip].filter((stage) => stage !== undefined), response]);
}
