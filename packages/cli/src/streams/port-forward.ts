import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { pipeline } from "node:stream/promises";
import { UsageError } from "@nodeyard/config";
import type { Client } from "@nodeyard/kube";
import type { ObjectRef } from "@nodeyard/types";
import { type Channels, openChannels } from "./channels.ts";

export interface ForwardOptions {
  /** Called for each connection, so that the forward outlives a pod. */
  choosePod(): Promise<ObjectRef>;
  podPort: number;
  /** Default: a free one. */
  localPort?: number;
  /** A connection could not be forwarded. Later ones are still tried. */
  onError(error: unknown): void;
}

export interface Forward {
  /** host:port */
  address: string;
  close(): void;
}

const LOOPBACK = "127.0.0.1";
const DATA_CHANNEL = 0;
/** Each channel starts with the port's number. */
const PORT_BYTES = 2;

export async function forwardPort(client: Client, options: ForwardOptions): Promise<Forward> {
  const open = async (): Promise<Channels> =>
    openChannels(client, await options.choosePod(), "portforward", [["ports", String(options.podPort)]]);
  // A missing permission is an error now, and not a reset connection later.
  (await open()).close();

  const sockets = new Set<Socket>();
  const server = createServer({ noDelay: true }, (socket) => {
    sockets.add(socket);
    socket.on("error", () => socket.destroy()).once("close", () => sockets.delete(socket));
    open()
      .then((channels) => relay(socket, channels))
      .catch((error) => {
        socket.destroy();
        options.onError(error);
      });
  });
  await once(server.listen(options.localPort ?? 0, LOOPBACK), "listening").catch(({ code }: NodeJS.ErrnoException) => {
    throw new UsageError(
      `Cannot listen on ${LOOPBACK}:${options.localPort ?? 0} (${code}). Pass another --local-port.`,
    );
  });
  return {
    address: `${LOOPBACK}:${(server.address() as AddressInfo).port}`,
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}

/** The protocol has no half-close, so the end of either side ends both. The client reports a broken connection itself. */
async function relay(socket: Socket, channels: Channels): Promise<void> {
  await Promise.allSettled([
    pipeline(readData(channels.messages), socket),
    channels.send(DATA_CHANNEL, socket.iterator({ destroyOnReturn: false })).then(
      () => socket.readableEnded && channels.close(),
      () => channels.close(),
    ),
  ]);
  channels.close();
  socket.destroy();
}

export async function* readData(messages: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let toSkip = PORT_BYTES;
  for await (const message of messages) {
    if (message[0] !== DATA_CHANNEL) continue;
    const data = message.subarray(1 + toSkip);
    toSkip = Math.max(0, toSkip - (message.length - 1));
    if (data.length > 0) yield data;
  }
}
