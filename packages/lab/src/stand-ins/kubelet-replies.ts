import { once } from "node:events";
import type { RequestListener } from "node:http";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { issueCertificate, type KeyPair } from "@nodeyard/service";
import type { NodeStatus } from "@nodeyard/types";
import { getLabExpiry } from "../clusters/credentials.ts";
import { KEEP_CONNECTIONS } from "../http-server.ts";
import { LOOPBACK } from "../ports.ts";

/**
 * A stand-in for a kubelet's port, for replies that a real one cannot be made to give: huge, compressed or cut short.
 * It serves until the signal aborts. The result is the part of a Node's status that leads to it.
 */
export async function serveKubeletReplies(
  signer: KeyPair,
  reply: RequestListener,
  signal: AbortSignal,
): Promise<NodeStatus> {
  const tls = await issueCertificate(signer, { commonName: "kubelet", names: [LOOPBACK], expires: getLabExpiry() });
  const server = createServer({ ...tls, ...KEEP_CONNECTIONS }, reply);
  await once(server.listen(0, LOOPBACK), "listening");
  signal.addEventListener("abort", () => server.close().closeAllConnections());
  return {
    addresses: [{ type: "InternalIP", address: LOOPBACK }],
    daemonEndpoints: { kubeletEndpoint: { Port: (server.address() as AddressInfo).port } },
  };
}
