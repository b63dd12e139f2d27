import { Agent } from "node:https";
import { type ConnectionOptions, createSecureContext } from "node:tls";
import { isDeepStrictEqual } from "node:util";
import { getErrorMessage } from "@nodeyard/types";
import { HttpsProxyAgent } from "hpagent";
import { type Identity, type IdentitySource, KubeconfigError } from "./credentials.ts";
import type { Log } from "./log.ts";

export interface Route extends Identity {
  /** `tls`, parsed once. Given the PEM text, an agent would copy and hash it several times for each request. */
  parsedTls: Pick<ConnectionOptions, "secureContext" | "servername" | "rejectUnauthorized">;
  requests: Agent;
  /** Watches hold their sockets for long, so they must not use up those of requests. */
  watches: Agent;
}

const RECHECK_MS = 1000;
const MAX_REQUEST_SOCKETS = 64;
/** Below the idle limit of API servers (90 s) and of common load balancers (60 s). */
const IDLE_SOCKET_MS = 50_000;

/** Keep-alive sockets to one API server, which follow its credentials as they rotate. */
export class Connections {
  private route?: Route;
  private checkedAt = -Infinity;
  private checking?: Promise<Route>;

  constructor(
    private readonly source: IdentitySource,
    private readonly log: Log,
  ) {}

  current(): Promise<Route> {
    return this.route && performance.now() - this.checkedAt < RECHECK_MS ? Promise.resolve(this.route) : this.reload();
  }

  /** Gives the same Route as before unless something changed. */
  reload(): Promise<Route> {
    this.checking ??= this.check().finally(() => {
      this.checkedAt = performance.now();
      this.checking = undefined;
    });
    return this.checking;
  }

  /** When one socket died silently, the other idle ones probably did too, and each would cost a whole deadline. */
  dropIdle(): void {
    for (const agent of this.route ? [this.route.requests, this.route.watches] : []) {
      for (const socket of Object.values(agent.freeSockets).flat()) socket?.destroy();
    }
  }

  close(): void {
    this.route?.requests.destroy();
    this.route?.watches.destroy();
  }

  private async check(): Promise<Route> {
    try {
      this.route = this.buildRoute(await this.source());
    } catch (error) {
      if (!this.route) throw error;
      // A file may be caught half-written, and the old credentials may well still work.
      this.log.warn({ error: getErrorMessage(error) }, "keeping the previous credentials");
    }
    return this.route;
  }

  private buildRoute(identity: Identity): Route {
    const old = this.route;
    const transport = ({ server, proxyUrl, tls }: Identity): unknown[] => [server, proxyUrl, tls];
    if (old && isDeepStrictEqual(transport(old), transport(identity))) {
      return isDeepStrictEqual(old.headers, identity.headers) ? old : { ...old, headers: identity.headers };
    }
    const parsedTls = parseTls(identity);
    if (old) {
      this.log.info({ server: identity.server }, "reconnecting with changed credentials");
      // Requests under way finish, and their sockets idle out. Watches start again.
      this.dropIdle();
      old.watches.destroy();
    }
    return {
      ...identity,
      parsedTls,
      requests: createAgent(identity, MAX_REQUEST_SOCKETS),
      watches: createAgent(identity, Infinity),
    };
  }
}

function parseTls({ server, tls: { ca, cert, key, ...rest } }: Identity): Route["parsedTls"] {
  try {
    return { ...rest, secureContext: createSecureContext({ ca, cert, key }) };
  } catch (error) {
    throw new KubeconfigError(
      `The certificate or key for ${server} cannot be used. Fix the kubeconfig: ${getErrorMessage(error)}`,
    );
  }
}

function createAgent({ proxyUrl }: Identity, maxSockets: number): Agent {
  const options = { keepAlive: true, maxSockets, timeout: IDLE_SOCKET_MS };
  return proxyUrl ? new HttpsProxyAgent({ ...options, proxy: proxyUrl }) : new Agent(options);
}
