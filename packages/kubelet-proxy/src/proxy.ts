import { type IncomingMessage, type ServerResponse, STATUS_CODES } from "node:http";
import type { Socket } from "node:net";
import { pipeline } from "node:stream/promises";
import type { TLSSocket } from "node:tls";
import type { Client, Log, User } from "@nodeyard/kube";
import type { Metrics } from "@nodeyard/service";
import { getErrorMessage, Pods } from "@nodeyard/types";
import type { Gatekeeper } from "./access/gatekeeper.ts";
import type { HostNode } from "./directory.ts";
import { answerForNode, type NodeSources } from "./node-replies.ts";
import { Refusal } from "./refusal.ts";
import { type NodeRoute, type PodRoute, type Route, routeOf } from "./routes.ts";
import { isTarget } from "./tenant-pods.ts";
import { UnverifiedKubelet } from "./upstream/kubelets.ts";
import { HANDSHAKE_HEADER, openStream, type StreamOrder } from "./upstream/pod-streams.ts";

export interface ProxyOptions extends NodeSources {
  host: Client;
  gatekeeper: Gatekeeper;
  log: Log;
  metrics: Metrics;
}

/** The tenant's way to every kubelet: who is calling, what for, whether they may, and then the answer. */
export class KubeletProxy {
  private readonly tunnels = new Set<Socket>();
  private readonly requests;

  constructor(private readonly options: ProxyOptions) {
    this.requests = options.metrics.counter("kubelet_proxy_requests_total", "Answered requests.", ["path", "code"]);
  }

  async answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const callerGone = abortOnClose(response);
    const refusal = await this.serve(request, callerGone, 200, async (caller, route) => {
      if (!("pod" in route)) {
        return answerForNode(this.options, await this.nodeFor(request, caller, route), route, {
          request,
          response,
          callerGone,
        });
      }
      const order = await this.orderFor(caller, route);
      if (route.kind !== "containerLogs") throw new Refusal(400, "This path needs an upgrade to SPDY or WebSocket.");
      const { response: log } = await openStream(this.options.host, order, callerGone);
      response.writeHead(200, { "Content-Type": "text/plain" }).flushHeaders();
      await pipeline(log, response);
    });
    if (refusal && !response.headersSent)
      response.writeHead(refusal.status, { "Content-Type": "text/plain" }).end(refusal.message);
  }

  /** After the handshake it only copies bytes, so it carries SPDY and WebSocket alike. */
  async tunnel(request: IncomingMessage, near: Socket, head: Buffer): Promise<void> {
    this.tunnels.add(near);
    near.on("error", () => near.destroy()).once("close", () => this.tunnels.delete(near));
    const callerGone = abortOnClose(near);
    const refusal = await this.serve(request, callerGone, 101, async (caller, route) => {
      if (!("pod" in route) || route.kind === "containerLogs") throw new Refusal(400, "This path takes no upgrade.");
      const order = { ...(await this.orderFor(caller, route)), upgrade: request };
      const { response, upgraded } = await openStream(this.options.host, order, callerGone);
      if (!upgraded) return;
      const agreed = Object.entries(response.headers).filter(([name]) => HANDSHAKE_HEADER.test(name));
      near.write(headOf(101, agreed));
      near.write(upgraded.head);
      upgraded.socket.write(head);
      near.setNoDelay().setKeepAlive(true, 30_000);
      // The end or failure of either side ends both.
      void pipeline(near, upgraded.socket, near).catch(() => undefined);
    });
    if (!refusal) return;
    const length = String(Buffer.byteLength(refusal.message));
    near.end(
      headOf(refusal.status, [
        ["Connection", "close"],
        ["Content-Type", "text/plain"],
        ["Content-Length", length],
      ]) + refusal.message,
      () => near.destroy(),
    );
  }

  /** A shell that is left open must not keep the process from stopping. */
  closeTunnels(): void {
    for (const socket of this.tunnels) socket.destroy();
  }

  private async serve(
    request: IncomingMessage,
    callerGone: AbortSignal,
    success: number,
    work: (caller: User, route: Route) => Promise<void>,
  ): Promise<Refusal | undefined> {
    const { gatekeeper, directory, log } = this.options;
    let path = "other";
    let refusal: Refusal | undefined;
    try {
      const caller = await gatekeeper.identify(request);
      const route = routeOf(request.method ?? "", request.url ?? "");
      path = "pod" in route ? `/${route.kind}` : route.path;
      if (!directory.hasSynced) throw new Refusal(503, "The proxy is starting.");
      await work(caller, route);
    } catch (error) {
      if (error instanceof UnverifiedKubelet) log.error({ path, ...error.details }, error.message);
      if (error instanceof Refusal) refusal = error;
      else if (!callerGone.aborted) {
        // The URL is left out: a command's arguments can hold a secret.
        log.warn({ path, error: getErrorMessage(error) }, "cannot answer a request");
        refusal = new Refusal(502, "The host did not answer. The cause is in kubelet-proxy's log.");
      }
    }
    this.requests.inc({ path, code: refusal?.status ?? success });
    return refusal;
  }

  /** A client names the node in TLS if it dials a name, and only in the Host header if it dials an address. */
  private async nodeFor({ socket, headers }: IncomingMessage, caller: User, route: NodeRoute): Promise<HostNode> {
    const { directory, gatekeeper } = this.options;
    const { servername } = socket as TLSSocket & { servername?: string | false };
    const dialled = (headers.host ?? "")
      .toLowerCase()
      .replace(/:\d+$/, "")
      .replace(/^\[|]$|\.$/g, "");
    const node = directory.nodeAt(dialled) ?? (servername ? directory.nodeAt(servername.toLowerCase()) : undefined);
    await gatekeeper.authorise(caller, route.kind, node?.metadata.name ?? "");
    if (!node)
      throw new Refusal(404, "This tenant has no node at that address. Dial one from a Node's status.addresses.");
    return node;
  }

  /** The pod tells the node. An API server that passes an upgrade on leaves its own name in the Host header. */
  private async orderFor(caller: User, route: PodRoute): Promise<StreamOrder> {
    const { tenant, directory, gatekeeper } = this.options;
    const ref = { namespace: route.namespace, name: route.pod };
    const candidates = directory.hostPodsOf(ref);
    const pod = candidates.length > 0 ? await tenant.get(Pods, ref) : undefined;
    const target = candidates.find((candidate) => isTarget(candidate, pod, route));
    await gatekeeper.authorise(caller, route.kind, (target ?? candidates[0])?.spec?.nodeName ?? "");
    if (!target?.twin) throw new Refusal(404, "This tenant has no such pod or container on a node.");
    return { route, pod: target.twin, hostNamespace: directory.hostNamespace };
  }
}

function abortOnClose(connection: ServerResponse | Socket): AbortSignal {
  const closed = new AbortController();
  connection.once("close", () => closed.abort());
  return closed.signal;
}

function headOf(status: number, headers: [string, unknown][]): string {
  return [
    `HTTP/1.1 ${status} ${STATUS_CODES[status]}`,
    ...headers.map(([name, value]) => `${name}: ${String(value)}`),
    "",
    "",
  ].join("\r\n");
}
