import type { KubeObject } from "@nodeyard/types";
import { ApiError, type Status } from "./errors.ts";
import { forwardAbort } from "./timing.ts";
import { type ApiRequest, DeadlineError, type Transport } from "./transport.ts";

export interface WatchEvent<T> {
  type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK";
  object: T;
}

export interface WatchOptions<T> {
  resourceVersion: string;
  /** The server ends the watch after this long. Silence beyond it, plus `graceMs`, means that the connection is dead. */
  timeoutSeconds: number;
  graceMs: number;
  signal: AbortSignal;
  onOpen: () => void;
  onEvent: (event: WatchEvent<T>) => void;
}

/** Follows one watch request. Resolves when the server ends it normally. */
export async function watch<T extends KubeObject>(
  transport: Transport,
  list: Pick<ApiRequest, "path" | "query">,
  options: WatchOptions<T>,
): Promise<void> {
  const { resourceVersion, timeoutSeconds } = options;
  const name = `WATCH ${list.path}`;
  const call = new AbortController();
  const release = forwardAbort(call, options.signal);
  const silenceMs = timeoutSeconds * 1000 + options.graceMs;
  const watchdog = setTimeout(() => {
    transport.connections.dropIdle();
    call.abort(new DeadlineError(`${name}: silent for ${silenceMs} ms`));
  }, silenceMs);

  try {
    const query = { ...list.query, watch: true, allowWatchBookmarks: true, resourceVersion, timeoutSeconds };
    const response = await transport.open({ method: "GET", path: list.path, query, signal: call.signal });
    options.onOpen();
    let partial = "";
    for await (const chunk of response.setEncoding("utf8") as AsyncIterable<string>) {
      watchdog.refresh();
      const lines = chunk.split("\n");
      lines[0] = partial + (lines[0] ?? "");
      partial = lines.pop() ?? "";
      for (const line of lines) options.onEvent(parseEvent<T>(name, line));
    }
  } catch (error) {
    throw call.signal.aborted ? call.signal.reason : error;
  } finally {
    clearTimeout(watchdog);
    release();
  }
}

function parseEvent<T>(name: string, line: string): WatchEvent<T> {
  const event = parseReply<WatchEvent<T> | { type: "ERROR"; object: Status }>(name, line);
  if (event.type === "ERROR") throw new ApiError(name, event.object.code ?? 500, event.object);
  return event;
}

/** JSON.parse quotes its input when it fails, and the input may be a Secret. */
export function parseReply<T>(name: string, reply: string): T {
  try {
    return JSON.parse(reply) as T;
  } catch {
    throw new Error(`${name}: the reply is not JSON`);
  }
}
