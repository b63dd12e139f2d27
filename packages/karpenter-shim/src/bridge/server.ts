import { mkdtemp, rm } from "node:fs/promises";
import { createServer, type Server } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Log } from "@nodeyard/kube";
import { drain, getMessageClasses, listen } from "@nodeyard/service";
import { getErrorMessage } from "@nodeyard/types";
import express from "express";
import type { ShimMetrics } from "../metrics.ts";
import type { KarpenterHealth } from "./health.ts";
import { type CloudProvider, ProviderError } from "./protocol.ts";

interface Dependencies {
  provider: CloudProvider;
  health: Pick<KarpenterHealth, "recordCall">;
  callSeconds: ShimMetrics["callSeconds"];
  log: Log;
}

/** Serves the provider on a unix socket for as long as `useSocket` runs. */
export async function serveProvider(deps: Dependencies, useSocket: (socket: string) => Promise<void>): Promise<void> {
  // Only this user can enter the directory, so only this user can reach the socket.
  const directory = await mkdtemp(join(tmpdir(), "shim-"));
  const socket = join(directory, "socket");
  const server = createProviderServer(deps);
  try {
    await listen(server, { path: socket, backlog: 2048 }, "TMPDIR");
    await useSocket(socket);
  } finally {
    await drain(server);
    await rm(directory, { recursive: true, force: true });
  }
}

function createProviderServer({ provider, health, callSeconds, log }: Dependencies): Server {
  const app = express()
    .disable("etag")
    .use(express.json({ limit: "4mb" }));
  for (const [method, handle] of Object.entries(provider) as [string, (input: unknown) => unknown][]) {
    app.post(`/${method}`, async (request, response) => {
      if (method !== "Settings") health.recordCall();
      response.once("close", callSeconds.startTimer({ method }));
      try {
        response.json((await handle(request.body)) ?? {});
      } catch (error) {
        if (error instanceof ProviderError) {
          response.status(409).json({ kind: error.kind, message: error.message });
          return;
        }
        // Karpenter shows the tenant what it is told, and the real error may name the host.
        log.error({ method, error: getErrorMessage(error) }, "a call from Karpenter failed");
        response.status(500).json({ message: "a request to the host failed; the cause is in karpenter-shim's log" });
      }
    });
  }
  return createServer(getMessageClasses(app), app);
}
