// The API server's WebSocket protocol for exec and port-forward: each message starts with the number of its channel.
import type { IncomingMessage } from "node:http";
import { json } from "node:stream/consumers";
import { ApiError, type Client, getObjectPath, type Status } from "@nodeyard/kube";
import { type ObjectRef, Pods } from "@nodeyard/types";
import { createWebSocketStream, WebSocket } from "ws";

export interface Channels {
  /** The socket is read only as fast as this is. */
  messages: AsyncIterable<Buffer>;
  /** Reads the source only as fast as the socket drains, and stops if that closes. Rejects only if the source does. */
  send(channel: number, source: AsyncIterable<Buffer>): Promise<void>;
  /** With an error, reading the messages rejects with it. */
  close(error?: Error): void;
}

/** v5 adds only the closing of stdin, and makes the API server translate the stream. */
const PROTOCOL = "v4.channel.k8s.io";
const HANDSHAKE_TIMEOUT_MS = 30_000;
/** Two of these are below the idle limit of common load balancers. */
const PING_MS = 20_000;

export async function openChannels(
  client: Client,
  pod: ObjectRef,
  subresource: "exec" | "portforward",
  query: [string, string][],
): Promise<Channels> {
  const { server, parsedTls, headers, watches: agent } = await client.route();
  const path = `${getObjectPath(Pods, pod)}/${subresource}`;
  const socket = new WebSocket(`${server}${path}?${new URLSearchParams(query).toString()}`, PROTOCOL, {
    ...parsedTls,
    agent,
    headers: headers as Record<string, string>,
    handshakeTimeout: HANDSHAKE_TIMEOUT_MS,
    perMessageDeflate: false,
  });
  // It is made before the socket opens, because the first messages may come with the handshake.
  const messages = createWebSocketStream(socket, { readableObjectMode: true });
  await new Promise((resolve, reject) => {
    socket.once("open", resolve);
    messages.on("error", (error) => reject(new Error(`GET ${path}: ${error.message}`, { cause: error })));
    socket.once("unexpected-response", (_, response) => {
      void readRefusal(path, response)
        .then(reject)
        .finally(() => socket.terminate());
    });
  });
  pingWhileIdle(socket);
  return {
    messages,
    async send(channel, source) {
      for await (const chunk of source) {
        const message = Buffer.concat([Buffer.of(channel), chunk]);
        if (await new Promise((resolve) => socket.send(message, resolve))) return;
      }
    },
    close: (error) => void messages.destroy(error),
  };
}

async function readRefusal(path: string, response: IncomingMessage): Promise<ApiError> {
  const status = (await json(response).catch(() => undefined)) as Status | undefined;
  return new ApiError(`GET ${path}`, response.statusCode ?? 0, status ?? {});
}

/** Never while data comes in: a ping that meets a server that has just closed resets the connection, and loses the rest. */
function pingWhileIdle(socket: WebSocket): void {
  let isIdle = true;
  const timer = setInterval(() => {
    if (isIdle && !socket.isPaused) socket.ping();
    isIdle = true;
  }, PING_MS).unref();
  socket.on("message", () => (isIdle = false));
  socket.once("close", () => clearInterval(timer));
}
