import { randomInt } from "node:crypto";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { createServer, type Server } from "node:net";
import { retry } from "@nodeyard/kube";

export const LOOPBACK = "127.0.0.1";

/** Below the ports that kernels give to outgoing connections, and below Kubernetes' NodePorts. */
const RANGE = [20_000, 30_000] as const;
const MAX_ATTEMPTS = 100;

export interface ReservedPort {
  port: number;
  /** Listening on the port. Close it, or hand it on. */
  server: Server;
  release: () => void;
}

/** A free TCP port. Holding the UDP port of the same number keeps other labs off it, also while its user restarts. */
export function reservePort(): Promise<ReservedPort> {
  return retry(() => reserve(randomInt(...RANGE)), {
    backoff: 0,
    shouldRetry: (_, failures) => failures < MAX_ATTEMPTS,
  });
}

async function reserve(port: number): Promise<ReservedPort> {
  const marker = createSocket("udp4").unref();
  const server = createServer();
  try {
    await once(marker.bind(port, LOOPBACK), "listening");
    await once(server.listen(port, LOOPBACK), "listening");
    return { port, server, release: () => void marker.close() };
  } catch {
    marker.close();
    throw new Error(`no port from ${RANGE.join(" to ")} is free on ${LOOPBACK}`);
  }
}
