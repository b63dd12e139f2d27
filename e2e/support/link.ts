import { once } from "node:events";
import { readFileSync } from "node:fs";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import type { Cluster, Lab } from "@nodeyard/lab";
import { onTestFinished } from "vitest";
import { parse } from "yaml";

/** A network between a client and a real API server that a test can break. It never reads what it carries. */
export interface Link {
  /** An administrator's, through this link. */
  kubeconfig: string;
  port: number;
  connections: number;
  /** The open connections stay open, and never carry another byte. New ones work. */
  silence(): void;
  /** Like `silence`, but also for new connections until `restore`. */
  cut(): void;
  restore(): void;
}

/** It lasts for the test. Given a lab, it lasts as long as that, and is in the network of its processes. */
export async function linkTo(cluster: Cluster, lab?: Lab): Promise<Link> {
  const sockets = new Set<Socket>();
  const silenced = new Set<Socket>();
  let isCut = false;

  const server = createServer({ noDelay: true }, (near) => {
    link.connections++;
    const far = connect({ host: "127.0.0.1", port: cluster.port, noDelay: true });
    for (const [from, to] of [
      [near, far],
      [far, near],
    ] as const) {
      sockets.add(from);
      if (isCut) silenced.add(from);
      from.on("data", (bytes) => silenced.has(from) || to.write(bytes));
      from.on("close", () => silenced.has(from) || to.end());
      from.on("error", () => undefined);
    }
  });
  const listen = async () => {
    await once(server.listen(0, "127.0.0.1"), "listening");
    return (server.address() as AddressInfo).port;
  };
  const port = await (lab?.tier === "real" ? lab.expose(server) : listen());
  const close = () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
  if (lab) lab.closed.addEventListener("abort", close);
  else onTestFinished(close);

  const { user } = parse(readFileSync(cluster.kubeconfig, "utf8")).users[0];
  const pem = (key: string) => Buffer.from(user[key], "base64").toString();
  const link: Link = {
    port,
    kubeconfig: cluster.writeKubeconfig({ cert: pem("client-certificate-data"), key: pem("client-key-data") }, port),
    connections: 0,
    silence: () => sockets.forEach((socket) => silenced.add(socket)),
    cut() {
      isCut = true;
      link.silence();
    },
    restore() {
      isCut = false;
      for (const socket of silenced) socket.destroy();
    },
  };
  return link;
}
