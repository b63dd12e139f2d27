// Logs, exec, attach and port-forward go through the host's pod subresources, so they need RBAC rules in one namespace only.
import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import { type Client, getObjectPath } from "@nodeyard/kube";
import { Pods } from "@nodeyard/types";
import type { NameMapping } from "../host/name-mapping.ts";
import { HttpError } from "../http-error.ts";
import type { PodRoute } from "../routes.ts";
import { sendRequest, type UpstreamResponse } from "./request.ts";

const STREAMS = { input: "stdin", output: "stdout", error: "stderr", tty: "tty" };
const LOG_OPTIONS = [
  "follow",
  "previous",
  "timestamps",
  "sinceSeconds",
  "sinceTime",
  "tailLines",
  "limitBytes",
  "stream",
];

/** For each path: the API server's subresource, and its names for the kubelet's parameters. No other is forwarded. */
const SUBRESOURCES: Record<PodRoute["kind"], [string, Record<string, string>]> = {
  containerLogs: ["log", Object.fromEntries(LOG_OPTIONS.map((name) => [name, name]))],
  exec: ["exec", { ...STREAMS, command: "command" }],
  attach: ["attach", STREAMS],
  portForward: ["portforward", { port: "ports" }],
};

/** All that SPDY and WebSocket need, in either direction. Above all, no Authorization and no Impersonate-User. */
export const HANDSHAKE_HEADER = /^(connection|upgrade|x-stream-protocol-version|sec-websocket-[a-z]+)$/i;

export interface StreamRequest {
  route: PodRoute;
  pod: NameMapping;
  hostNamespace: string;
  /** The caller's request, if it asks for an upgrade. */
  upgrade?: IncomingMessage;
}

export async function openStream(host: Client, stream: StreamRequest, signal: AbortSignal): Promise<UpstreamResponse> {
  const { upgrade } = stream;

  const { server, tls, headers, watches: agent } = await host.route();
  const url = server + buildStreamPath(stream);
  const handshake: IncomingHttpHeaders = Object.fromEntries(
    Object.entries(upgrade?.headersDistinct ?? {}).filter(([name]) => HANDSHAKE_HEADER.test(name)),
  );
  const upstream = await sendRequest(
    url,
    { ...tls, agent, method: upgrade?.method, headers: { ...handshake, ...headers } },
    signal,
  );
  if (upgrade ? upstream.upgraded : upstream.response.statusCode === 200) return upstream;
  throw translateError(upstream.response.statusCode ?? 502, await text(upstream.response), stream);
}

/** The path and query on the host's API server. */
export function buildStreamPath({ route, pod, hostNamespace }: StreamRequest): string {
  const [subresource, parameters] = SUBRESOURCES[route.kind];
  const query = new URLSearchParams(route.container ? { container: route.container } : {});
  for (const [from, to] of Object.entries(parameters))
    for (const value of route.query.getAll(from)) query.append(to, value);
  return `${getObjectPath(Pods, { namespace: hostNamespace, name: pod.host.name })}/${subresource}?${query.toString()}`;
}

/**
 * An error about the request or the pod, such as a container that has not started, goes to the caller under the tenant's
 * names. Any other is only logged.
 */
export function translateError(statusCode: number, body: string, { pod, hostNamespace }: StreamRequest): Error {
  let message = body;
  try {
    message = (JSON.parse(body) as { message?: string }).message ?? "";
  } catch {
    // A kubelet's own error is plain text.
  }
  if (![400, 404, 422].includes(statusCode)) return new Error(`HTTP ${statusCode}: ${message.slice(0, 500)}`);
  const { host, tenant } = pod;
  const renamed = message
    .replaceAll(`${host.name}_${hostNamespace}`, `${tenant.name}_${tenant.namespace}`)
    .replaceAll(host.name, tenant.name)
    .replaceAll(host.uid, tenant.uid ?? "");
  return new HttpError(statusCode, renamed);
}
