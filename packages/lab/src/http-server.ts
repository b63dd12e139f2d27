import { createServer, type IncomingMessage, type Server } from "node:http";
import { getErrorMessage } from "@nodeyard/types";

export type HttpHandler = (request: IncomingMessage) => Promise<{ status: number; body: string }>;

/** By default Node closes an idle connection after 5 s, which fails a request that a Go client sends just then. */
export const KEEP_CONNECTIONS = { keepAliveTimeout: 0 };

export function createHttpServer(answer: HttpHandler): Server {
  return createServer(KEEP_CONNECTIONS, (request, response) => {
    answer(request).then(
      ({ status, body }) => response.writeHead(status).end(body),
      (error) => response.writeHead(500).end(getErrorMessage(error)),
    );
  });
}
