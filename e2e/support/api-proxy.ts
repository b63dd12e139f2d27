import { once } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import { createServer, request } from "node:https";
import type { AddressInfo } from "node:net";
import { pipeline } from "node:stream/promises";
import { type Cluster, getLabExpiry, KEEP_CONNECTIONS, type Lab } from "@nodeyard/lab";
import { issueCertificate } from "@nodeyard/service";

/** The call waits for each step, and gets a 500 if one throws. */
export interface CallSteps {
  /** Before it reaches the API server. */
  before?(): unknown;
  /** After it has had its effect, and before its reply. */
  after?(): unknown;
}

/** The path of an administrator's kubeconfig that leads to the cluster through a proxy, which can delay or fail a call. */
export async function startApiProxy(
  lab: Lab,
  cluster: Cluster,
  chooseSteps: (call: IncomingMessage) => CallSteps | undefined,
): Promise<string> {
  const name = "proxied";
  await cluster.kubectl(["create", "serviceaccount", name]);
  await cluster.kubectl([
    "create",
    "clusterrolebinding",
    name,
    "--clusterrole=cluster-admin",
    `--serviceaccount=default:${name}`,
  ]);
  const token = await cluster.createToken({ namespace: "default", name });
  const pair = await issueCertificate(cluster.authority, {
    commonName: "proxy",
    names: ["127.0.0.1"],
    expires: getLabExpiry(),
  });

  async function forward(incoming: IncomingMessage, response: ServerResponse) {
    const steps = chooseSteps(incoming);
    await steps?.before?.();
    const { method, url: path, headers } = incoming;
    const target = { host: "127.0.0.1", port: cluster.port, ca: cluster.authority.cert };
    const outgoing = request({ ...target, method, path, headers }).on("error", () => undefined);
    response.on("close", () => outgoing.destroy());
    const [reply] = (await once(incoming.pipe(outgoing), "response")) as [IncomingMessage];
    await steps?.after?.();
    response.writeHead(reply.statusCode!, reply.headers).flushHeaders();
    await pipeline(reply, response);
  }
  const server = createServer({ ...pair, ...KEEP_CONNECTIONS }, (incoming, response) => {
    const fail = () => (response.headersSent ? response.destroy() : response.writeHead(500).end("injected"));
    forward(incoming, response).catch(fail);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  lab.closed.addEventListener("abort", () => server.close().closeAllConnections());
  return cluster.writeKubeconfig({ token }, (server.address() as AddressInfo).port);
}
