import { createServer, type Server, type ServerResponse } from "node:http";
import express from "express";
import { getMessageClasses } from "./http.ts";
import type { Metrics } from "./metrics.ts";

/** A reply holds its memory until it has been read, and anyone who reaches the port can leave one unread. */
const MAX_UNREAD_SCRAPES = 4;

/** `listFailingChecks` names what keeps the service from being ready. */
export function createHealthServer(metrics: Metrics, listFailingChecks: () => string[]): Server {
  const app = express().disable("x-powered-by").disable("etag");
  app.get("/healthz", (_, response) => response.type("text").send("ok\n"));
  app.get("/readyz", (_, response) => {
    const missing = listFailingChecks();
    if (missing.length === 0) response.type("text").send("ok\n");
    else
      response
        .status(503)
        .type("text")
        .send(`waiting for ${missing.join(", ")}\n`);
  });
  const unread = new Set<ServerResponse>();
  app.get("/metrics", async (request, response) => {
    // A request that is pipelined behind an unread reply could not be ended.
    if (!response.socket) return void request.socket.destroy();
    const parts = await metrics.scrape();
    response.type(metrics.contentType);
    for (const part of parts) response.write(part);
    response.end();
    if (request.socket.destroyed || response.socket?.writableLength === 0) return;
    unread.add(response.once("close", () => unread.delete(response)));
    for (const oldest of [...unread].slice(0, -MAX_UNREAD_SCRAPES)) oldest.destroy();
  });
  return createServer(getMessageClasses(app), app);
}
