import { createServer, type Server } from "node:http";
import express from "express";
import type { Metrics } from "./metrics.ts";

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
  app.get("/metrics", async (_, response) => {
    const parts = await metrics.scrape();
    response.type(metrics.contentType);
    for (const part of parts) response.write(part);
    response.end();
  });
  return createServer(app);
}
