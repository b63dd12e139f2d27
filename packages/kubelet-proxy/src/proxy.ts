import { type IncomingMessage, type ServerResponse, STATUS_CODES } from "node:http";
import type { Socket } from "node:net";
import { pipeline } from "node:stream/promises";
import type { TLSSocket } from "node:tls";
import type { Client, Log, User } from "@nodeyard/kube";
import type { Metrics } from "@nodeyard/service";
import { getErrorMessage, Pods } from "@nodeyard/types";
import type { Authorizer } from "./auth/authorizer.ts";
import { parseHostHeader } from "./headers.ts";
import type { HostNode } from "./host/nodes.ts";
import { HttpError } from "./http-error.ts";
import { handleNodeRequest, type NodeHandlerOptions } from "./node-handler.ts";
import { type NodeRoute, parseRoute, type PodRoute, type Route, ROUTE_PATHS } from "./routes.ts";
import { isStreamTarget } from "./tenant-pods.ts";
import { UnverifiedKubeletError } from "./upstream/kubelets.ts";
import { HANDSHAKE_HEADER, openStream, type StreamRequest } from "./upstream/pod-streams.ts";

export interface ProxyOptions extends NodeHandlerOptions {
  host: Client;
  authorizer: Authorizer;
  log: Log;
  metrics: Metrics;
}

/** The proxy also passes on some of the host's codes. */
const OWN_CODES = [101, 200, 400, 401, 403, 404, 405, 406, 500, 502, 503];

/** Serves the kubelet API of every shared node: authenticates, routes, authorizes, and then responds. */
export class KubeletProxy {
  private readonly tunnels = new Set<Socket>();
  private readonly requests;

  constructor(private readonly options: ProxyOptions) {
    this.requests = options.metrics.counter("kubelet_proxy_requests_total", "Answered requests.", {
      path: [...ROUTE_PATHS, "other"],
      code: OWN_CODES,
    });
  }

  async handleRequest(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const signal = abortOnClose(response);
    const failure = await this.serve(request, signal, 200, async (caller, route) => {
      if (!("pod" in route)) {
        const node = await this.authorizeNode(request, caller, route);
        return handleNodeRequest(this.options, node, route, { request, response, signal });
      }
      const stream = await this.authorizeStream(caller, route);
      if (route.kind !== "containerLogs") throw new HttpError(400, "This path needs an upgrade to SPDY or WebSocket.");
      const { response: log } = await openStream(this.options.host, stream, signal);
      response.writeHead(200, { "Content-Type": "text/plain" }).flushHeaders();
      await pipeline(log, response);
    });
    if (failure && !response.headersSent)
      response.writeHead(failure.status, { "Content-Type": "text/plain" }).end(failure.message);
  }

  /** After the handshake it only copies bytes, so it carries SPDY and WebSocket alike. */
  async handleUpgrade(request: IncomingMessage, socket: Socket, head: Buffer): Promise<void> {
    this.tunnels.add(socket);
    socket.on("error", () => socket.destroy()).once("close", () => this.tunnels.delete(socket));
    const signal = abortOnClose(socket);
    const failure = await this.serve(request, signal, 101, async (caller, route) => {
      if (!("pod" in route) || route.kind === "containerLogs") throw new HttpError(400, "This path takes no upgrade.");
      const stream = { ...(await this.authorizeStream(caller, route)), upgrade: request };
      const { response, upgraded } = await openStream(this.options.host, stream, signal);
      if (!upgraded) return;
      const handshake = Object.entries(response.headers).filter(([name]) => HANDSHAKE_HEADER.test(name));
      socket.write(formatResponseHead(101, handshake));
      socket.write(upgraded.head);
      upgraded.socket.write(head);
      socket.setNoDelay().setKeepAlive(true, 30_000);
      // The end or failure of either side ends both.
      void pipeline(socket, upgraded.socket, socket).catch(() => undefined);
    });
    if (!failure) return;
    const length = String(Buffer.byteLength(failure.message));
    socket.end(
      formatResponseHead(failure.status, [
        ["Connection", "close"],
        ["Content-Type", "text/plain"],
        ["Content-Length", length],
      ]) + failure.message,
      () => socket.destroy(),
    );
  }

  /** A shell that is left open must not keep the process from stopping. */
  closeTunnels(): void {
    for (const socket of this.tunnels) socket.destroy();
  }

  private async serve(
    request: IncomingMessage,
    signal: AbortSignal,
    successCode: number,
    handle: (caller: User, route: Route) => Promise<void>,
  ): Promise<HttpError | undefined> {
    const { authorizer, hostCache, log } = this.options;
    let path = "other";
    let failure: HttpError | undefined;
    try {
      const caller = await authorizer.authenticate(request);
      const route = parseRoute(request.method ?? "", request.url ?? "");
      path = "pod" in route ? `/${route.kind}` : route.path;
      if (!hostCache.hasSynced) throw new HttpError(503, "The proxy is starting.");
      await handle(caller, route);
    } catch (error) {
      if (error instanceof UnverifiedKubeletError) log.error({ path, ...error.details }, error.message);
      if (error instanceof HttpError) failure = error;
      else if (!signal.aborted) {
        // The URL is left out: a command's arguments can hold a secret.
        log.warn({ path, error: getErrorMessage(error) }, "request failed");
        failure = new HttpError(502, "The host did not answer. The cause is in kubelet-proxy's log.");
      }
    }
    this.requests.inc({ path, code: failure?.status ?? successCode });
    return failure;
  }

  /** The node is named by the Host header, or else by SNI, which a client sends only when it dials a hostname. */
  private async authorizeNode({ socket, headers }: IncomingMessage, caller: User, route: NodeRoute): Promise<HostNode> {
    const { hostCache, authorizer } = this.options;
    const { servername } = socket as TLSSocket & { servername?: string | false };

    const node =
      hostCache.findNodeByAddress(parseHostHeader(headers.host)) ??
      (servername ? hostCache.findNodeByAddress(servername.toLowerCase()) : undefined);
    await authorizer.authorize(caller, route.kind, node?.metadata.name ?? "");
    if (!node)
      throw new HttpError(404, "This tenant has no node at that address. Dial one from a Node's status.addresses.");
    return node;
  }

  /** The node comes from the pod, because an API server that proxies an upgrade leaves its own name in the Host header. */
  private async authorizeStream(caller: User, route: PodRoute): Promise<StreamRequest> {
    const { tenant, hostCache, authorizer } = this.options;
    const ref = { namespace: route.namespace, name: route.pod };
    const candidates = hostCache.findHostPods(ref);
    const pod = candidates.length > 0 ? await tenant.get(Pods, ref) : undefined;
    const target = candidates.find((candidate) => isStreamTarget(candidate, pod, route));
    await authorizer.authorize(caller, route.kind, (target ?? candidates[0])?.spec?.nodeName ?? "");
    if (!target?.names) throw new HttpError(404, "This tenant has no such pod or container on a node.");
    return { route, pod: target.names, hostNamespace: hostCache.hostNamespace };
  }
}

function abortOnClose(connection: ServerResponse | Socket): AbortSignal {
  const closed = new AbortController();
  connection.once("close", () => closed.abort());
  return closed.signal;
}

function formatResponseHead(status: number, headers: [string, unknown][]): string {
  return [
    `HTTP/1.1 ${status} ${STATUS_CODES[status]}`,
    ...headers.map(([name, value]) => `${name}: ${String(value)}`),
    "",
    "",
  ].join("\r\n");
}
