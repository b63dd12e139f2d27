import { createServer } from "node:http";
import { poll, whenAborted } from "@nodeyard/kube";
import { listen } from "@nodeyard/service";

const PORT = 8082;
/** Within the probe's timeout. */
const HOLD_MS = 2000;

/** The kubelet probes only once a second, so a probe that comes a moment too early waits for its answer. */
export async function serveStartupProbe(hasStarted: () => boolean, signal: AbortSignal): Promise<void> {
  const server = createServer((_, response) => {
    void poll(hasStarted, { timeoutMs: HOLD_MS, backoff: () => 20 }).then((isOk) =>
      response.writeHead(isOk ? 200 : 503).end(),
    );
  });
  await listen(server, { port: PORT }, "the pod's ports");
  await whenAborted(signal);
  server.close().closeAllConnections();
}
