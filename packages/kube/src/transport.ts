import type { IncomingMessage } from "node:http";
import { request as httpsRequest } from "node:https";
import { finished } from "node:stream";
import { getErrorMessage } from "@nodeyard/types";
import type { Connections, Route } from "./connections.ts";
import { ApiError, type Status } from "./errors.ts";
import { retry } from "./loops.ts";
import { forwardAbort } from "./timing.ts";

/** A leader's permission to write, which expires unless it is renewed. */
export interface Fence {
  readonly signal: AbortSignal;
  remainingMs(): number;
}

export interface ApiRequest {
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  path: string;
  query?: Record<string, string | number | boolean | undefined>;
  body?: unknown;
  contentType?: string;
  accept?: string;
  timeoutMs?: number;
  signal?: AbortSignal;
  fence?: Fence;
  /** Behind a load balancer, a kept connection always leads to the same server. */
  closesConnection?: boolean;
  /** Called for a successful reply. */
  onHeaders?: (headers: IncomingMessage["headers"]) => void;
}

/** Where a transport gets the route for each request. */
export interface Routes extends Pick<Connections, "reload" | "dropIdle" | "close"> {
  current(signal?: AbortSignal): Promise<Route>;
}

export class DeadlineError extends Error {
  override readonly name = "DeadlineError";
}

/** The request had no effect, so it is safe to send it again. Callers never see this error. */
class NotProcessed extends Error {
  constructor(readonly retryAfterMs: number) {
    super("the request was not processed");
  }
}

const DEFAULT_TIMEOUT_MS = 30_000;
const MAX_ATTEMPTS = 10;

/** HTTP to the API server: deadlines, and the retries that are safe whatever the request is. */
export class Transport {
  constructor(
    readonly connections: Routes,
    private readonly userAgent: string,
    private readonly timeoutMs = DEFAULT_TIMEOUT_MS,
  ) {}

  /** On the same sockets, but `current` chooses the route of each request. */
  via(current: Routes["current"]): Transport {
    const { connections } = this;
    const routes: Routes = {
      current,
      reload: () => connections.reload(),
      dropIdle: () => connections.dropIdle(),
      close: () => connections.close(),
    };
    return new Transport(routes, this.userAgent, this.timeoutMs);
  }

  /** One deadline covers connecting, any retries and reading the whole reply. */
  async send(request: ApiRequest): Promise<string> {
    const timeoutMs = request.timeoutMs ?? this.timeoutMs;
    const call = new AbortController();
    const release = forwardAbort(call, request.signal, request.fence?.signal);
    const timer = setTimeout(() => {
      this.connections.dropIdle();
      call.abort(new DeadlineError(`${describeRequest(request)}: no answer within ${timeoutMs} ms`));
    }, timeoutMs);
    try {
      const response = await this.open({ ...request, signal: call.signal }, performance.now() + timeoutMs);
      request.onHeaders?.(response.headers);
      return await readBody(response);
    } catch (error) {
      throw call.signal.aborted ? call.signal.reason : error;
    } finally {
      clearTimeout(timer);
      release();
    }
  }

  /** Resolves with a successful response, whose body the caller reads. The request's signal ends both. */
  open(request: ApiRequest, deadline = Infinity): Promise<IncomingMessage> {
    let attempts = 0;
    return retry(() => this.attempt(request, deadline, ++attempts >= MAX_ATTEMPTS), {
      signal: request.signal,
      shouldRetry: (error) => error instanceof NotProcessed,
      backoff: (error) => (error as NotProcessed).retryAfterMs,
    });
  }

  private async attempt(request: ApiRequest, deadline: number, isLast: boolean): Promise<IncomingMessage> {
    const route = await this.connections.current(request.signal);
    const response = await this.exchange(route, request, deadline);
    if (!response) throw new NotProcessed(0);
    const code = response.statusCode ?? 0;
    if (code >= 200 && code < 300) return response;

    const error = new ApiError(describeRequest(request), code, parseStatus(await readBody(response)));
    const waitMs = parseRetryAfterMs(response);
    if (isLast) throw error;
    if (code === 401 && (await this.connections.reload()) !== route) throw new NotProcessed(0);
    if (waitMs === undefined || performance.now() + waitMs >= deadline) throw error;
    throw new NotProcessed(waitMs);
  }

  /** Resolves with nothing when a read met a keep-alive socket that the server had just closed. */
  private exchange(route: Route, request: ApiRequest, deadline: number): Promise<IncomingMessage | undefined> {
    const { method, signal, fence } = request;
    signal?.throwIfAborted();
    const body = request.body === undefined ? undefined : JSON.stringify(request.body);
    const headers = {
      ...route.headers,
      "User-Agent": this.userAgent,
      Accept: request.accept ?? "application/json, */*",
      ...(request.closesConnection && { Connection: "close" }),
      ...(body && {
        "Content-Type": request.contentType ?? "application/json",
        "Content-Length": Buffer.byteLength(body),
      }),
    };
    // Told the deadline, the server abandons a write that we have given up on instead of applying it late.
    const budgetMs = Math.ceil(Math.min(deadline - performance.now(), fence?.remainingMs() ?? Infinity));
    const query = { ...request.query, timeout: budgetMs === Infinity ? undefined : `${Math.max(budgetMs, 1)}ms` };
    const agent = request.query?.watch ? route.watches : route.requests;

    return new Promise((resolve, reject) => {
      const url = `${route.server}${request.path}${formatQuery(query)}`;
      const outgoing = httpsRequest(url, { ...route.parsedTls, method, headers, agent }, resolve);
      // Not the `signal` option: it would outlive the request and destroy the socket under its next user.
      const abort = (): void => {
        reject(signal?.reason);
        outgoing.destroy();
      };
      signal?.addEventListener("abort", abort);
      outgoing.once("close", () => signal?.removeEventListener("abort", abort));
      outgoing.on("error", (error: NodeJS.ErrnoException) => {
        if (method === "GET" && outgoing.reusedSocket && error.code === "ECONNRESET") resolve(undefined);
        else
          reject(new Error(`${describeRequest(request)}: ${getErrorMessage(error) || error.code}`, { cause: error }));
      });
      // The fence is read at the last moment: the process may have been paused, or have waited for a socket.
      outgoing.once("socket", () => {
        if (fence && fence.remainingMs() <= 0) outgoing.destroy(new Error("no longer the leader"));
        else outgoing.end(body);
      });
    });
  }
}

/** Node's own consumer costs an async iterator and a decoder for each reply. */
function readBody(response: IncomingMessage): Promise<string> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    response.on("data", (chunk: Buffer) => chunks.push(chunk));
    finished(response, (error) => (error ? reject(error) : resolve(Buffer.concat(chunks).toString())));
  });
}

function describeRequest({ method, path }: ApiRequest): string {
  return `${method} ${path}`;
}

function formatQuery(query: NonNullable<ApiRequest["query"]>): string {
  const present = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
  const parameters = new URLSearchParams(present.map(([name, value]): [string, string] => [name, String(value)]));
  return present.length === 0 ? "" : `?${parameters.toString()}`;
}

/** Only for answers that mean "not processed", so that repeating a write is safe. */
function parseRetryAfterMs({ statusCode, headers }: IncomingMessage): number | undefined {
  if (statusCode !== 429 && statusCode !== 503) return undefined;
  const seconds = Number(headers["retry-after"]);
  return Number.isFinite(seconds) && seconds >= 0 ? seconds * 1000 : undefined;
}

function parseStatus(body: string): Status {
  try {
    const status = JSON.parse(body) as Status;
    return status.kind === "Status" ? status : {};
  } catch {
    return {};
  }
}
