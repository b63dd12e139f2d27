import { createServer, type Server } from "node:http";
import type { Log } from "@nodeyard/kube";
import { getErrorMessage } from "@nodeyard/types";
import express from "express";
import type { ShimMetrics } from "../metrics.ts";
import type { KarpenterHandle } from "./process.ts";
import { type CloudProvider, ProviderError } from "./protocol.ts";

export function createBridgeServer(
  provider: CloudProvider,
  { log, instruments, karpenter }: { log: Log; instruments: ShimMetrics; karpenter: KarpenterHandle },
): Server {
  const app = express()
    .disable("etag")
    .use(express.json({ limit: "4mb" }));
  for (const [method, answer] of Object.entries(provider) as [string, (input: unknown) => unknown][]) {
    app.post(`/${method}`, async (request, response) => {
      if (method !== "Settings") karpenter.health.recordCall();
      response.once("close", instruments.callSeconds.startTimer({ method }));
      try {
        response.json((await answer(request.body)) ?? {});
      } catch (error) {
        if (error instanceof ProviderError) {
          response.status(409).json({ kind: error.kind, message: error.message });
          return;
        }
        // Karpenter shows the tenant what it is told, and the real error may name the host.
        log.error({ method, error: getErrorMessage(error) }, "a call from Karpenter failed");
        response.status(500).json({ message: "the host could not be asked; the cause is in karpenter-shim's log" });
      }
    });
  }
  return createServer(app);
}
