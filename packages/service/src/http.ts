import { once } from "node:events";
import { IncomingMessage, type Server, type ServerOptions, ServerResponse } from "node:http";
import type { ListenOptions } from "node:net";
import { UsageError } from "@nodeyard/config";
import { poll } from "@nodeyard/kube";
import type { Express } from "express";

/** Longer than the 90 s of Go's clients, so that they close an idle connection first and never write to a closed one. */
const KEEP_ALIVE_MS = 120_000;
const DRAIN_MS = 10_000;
const QUIET_MS = 3000;

/**
 * Server options under which requests are created with the app's prototypes. Otherwise express swaps them on each request,
 * which costs V8 its fast paths and keeps every request alive until a full collection.
 */
export function getMessageClasses(app: Express): Pick<ServerOptions, "IncomingMessage" | "ServerResponse"> {
  class Request extends IncomingMessage {}
  class Response<Incoming extends IncomingMessage> extends ServerResponse<Incoming> {}
  app.request = Object.setPrototypeOf(Request.prototype, app.request) as Express["request"];
  app.response = Object.setPrototypeOf(Response.prototype, app.response) as Express["response"];
  return { IncomingMessage: Request, ServerResponse: Response };
}

/** `flag` is what the user changes if the address is unavailable. */
export async function listen(server: Server, address: ListenOptions, flag: string): Promise<void> {
  server.keepAliveTimeout = KEEP_ALIVE_MS;
  server.requestTimeout = 30_000;
  server.headersTimeout = 30_000;
  try {
    await once(server.listen(address), "listening");
  } catch (error) {
    const place = address.path ?? `${address.host ?? ""}:${address.port}`;
    throw new UsageError(`cannot listen on ${place} (${(error as NodeJS.ErrnoException).code}). Change ${flag}.`);
  }
}

/**
 * Closing an idle connection races with the client's next request on it, and an API server does not repeat a webhook
 * call. So the result, called before `drain`, has each reply end its connection, and resolves once no one calls.
 */
export function prepareToCloseClients(server: Server): () => Promise<void> {
  let lastRequest = -Infinity;
  let isClosing = false;
  server.prependListener("request", (_, response) => {
    lastRequest = performance.now();
    if (isClosing) response.setHeader("Connection", "close");
  });
  return async () => {
    isClosing = true;
    await poll(() => performance.now() >= lastRequest + QUIET_MS, { timeoutMs: DRAIN_MS, backoff: () => 100 });
  };
}

/** Takes no new connections, and lets the requests under way finish. */
export async function drain(server: Server): Promise<void> {
  // A connection that is busy now would otherwise stay open for its whole keep-alive time.
  const idle = setInterval(() => server.closeIdleConnections(), 50);
  const deadline = setTimeout(() => server.closeAllConnections(), DRAIN_MS);
  await new Promise((resolve) => server.close(resolve));
  clearInterval(idle);
  clearTimeout(deadline);
}
