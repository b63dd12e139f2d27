import type { IncomingMessage } from "node:http";
import { request, type RequestOptions } from "node:https";
import type { Duplex } from "node:stream";

export interface UpstreamResponse {
  response: IncomingMessage;
  /** Set when the server agreed to an upgrade. `head` is what it has already sent after the headers. */
  upgraded?: { socket: Duplex; head: Buffer };
}

const RESPONSE_TIMEOUT_MS = 30_000;

/** One request without a body. The deadline is for the headers; the body may stream until the signal aborts. */
export function sendRequest(url: string, options: RequestOptions, signal: AbortSignal): Promise<UpstreamResponse> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const outgoing = request(url, options);
    const timer = setTimeout(
      () => outgoing.destroy(new Error(`no answer within ${RESPONSE_TIMEOUT_MS} ms`)),
      RESPONSE_TIMEOUT_MS,
    );
    const abort = (): void => void outgoing.destroy();
    const settle = (result: UpstreamResponse | Promise<UpstreamResponse>): void => {
      clearTimeout(timer);
      resolve(result);
    };
    signal.addEventListener("abort", abort);
    outgoing.once("close", () => signal.removeEventListener("abort", abort));
    outgoing.once("response", (response) => settle({ response }));
    outgoing.once("upgrade", (response, socket, head) => settle({ response, upgraded: { socket, head } }));
    outgoing.on("error", (error: NodeJS.ErrnoException) => {
      clearTimeout(timer);
      // A kept-alive socket may have just been closed by the other side, and a read is safe to repeat.
      const isStale = outgoing.reusedSocket && error.code === "ECONNRESET" && !options.method;
      if (isStale) settle(sendRequest(url, options, signal));
      else reject(error);
    });
    outgoing.end();
  });
}
