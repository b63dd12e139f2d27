import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, request } from "node:https";
import type { AddressInfo } from "node:net";
import { type Cluster, getLabExpiry } from "@nodeyard/lab";
import { issueCertificate } from "@nodeyard/service";

/**
 * The text of a kubeconfig that leads to the cluster through a proxy. A call that `fails` picks gets a 500, either
 * before it has reached the API server, or after it has had its effect.
 */
export async function startFlakyProxy(
  cluster: Cluster,
  token: string,
  fails: () => "before" | "after" | undefined,
  closed: AbortSignal,
): Promise<string> {
  const pair = await issueCertificate(cluster.authority, {
    commonName: "flaky",
    names: ["127.0.0.1"],
    expires: getLabExpiry(),
  });
  const server = createServer(pair, (incoming, response) => {
    const failure = fails();
    const fail = () => (response.headersSent ? response.destroy() : response.writeHead(500).end("injected"));
    if (failure === "before") return void fail();
    const { method, url: path, headers } = incoming;
    const outgoing = request(
      { host: "127.0.0.1", port: cluster.port, ca: cluster.authority.cert, method, path, headers },
      (reply) => {
        if (failure) return void fail();
        response.writeHead(reply.statusCode!, reply.headers).flushHeaders();
        reply.on("error", fail).pipe(response);
      },
    );
    response.on("close", () => (response.writableFinished && !failure ? undefined : outgoing.destroy()));
    incoming.pipe(outgoing.on("error", () => response.writableEnded || fail()));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  closed.addEventListener("abort", () => server.close().closeAllConnections());
  return readFileSync(cluster.writeKubeconfig({ token }, (server.address() as AddressInfo).port), "utf8");
}
