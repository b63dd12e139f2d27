import { createServer, type IncomingMessage, type Server } from "node:http";
import { getErrorMessage } from "@nodeyard/types";

export type HttpHandler = (request: IncomingMessage) => Promise<{ status: number; body: string }>;

export function createHttpServer(answer: HttpHandler): Server {
  return createServer((request, response) => {
    answer(request).then(
      ({ status, body }) => response.writeHead(status).end(body),
      (error) => response.writeHead(500).end(getErrorMessage(error)),
    );
  });
}
