import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import { Agent } from "node:https";
import { type AddressInfo, connect } from "node:net";
import { describe, expect, it, onTestFinished } from "vitest";
import type { Route } from "./connections.ts";
import { type ApiRequest, DeadlineError, Transport } from "./transport.ts";

const reply =
  (code: number, retryAfter?: string): RequestListener =>
  (_, response) =>
    response.writeHead(code, retryAfter ? { "Retry-After": retryAfter } : {}).end("body");
const reset: RequestListener = ({ socket }) => socket.destroy();

/** A transport to a server of the test's own, without TLS. The last reply repeats. */
async function startTransport(replies: RequestListener[], { rotatesCredentials = false } = {}) {
  const urls: string[] = [];
  const server = createServer((request, response) =>
    replies[Math.min(urls.push(request.url!), replies.length) - 1]!(request, response),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address() as AddressInfo;
  const agent = Object.assign(new Agent({ keepAlive: true }), { createConnection: () => connect(port, "127.0.0.1") });
  const route: Route = {
    server: `https://127.0.0.1:${port}`,
    tls: {},
    headers: {},
    parsedTls: {},
    requests: agent,
    watches: agent,
  };
  const routes = {
    current: async () => route,
    reload: async () => (rotatesCredentials ? { ...route } : route),
    dropIdle() {},
    close() {},
  };
  const transport = new Transport(routes, "test");
  return {
    urls,
    send: (request: Partial<ApiRequest> = {}) => transport.send({ method: "POST", path: "/x", ...request }),
  };
}

describe("a write", () => {
  it.each([
    [429, "0", "body"],
    [503, "0", "body"],
    [429, undefined, 429],
    [429, "soon", 429],
    [429, "-1", 429],
    [429, "3600", 429],
    [500, "0", 500],
    [409, undefined, 409],
    [401, undefined, 401],
  ])("that gets %i with Retry-After %s ends with %s", async (code, retryAfter, outcome) => {
    const { send } = await startTransport([reply(code, retryAfter), reply(200)]);
    expect(await send().catch((error) => error.code)).toBe(outcome);
  });

  it("is sent again after a 401 if the credentials have changed", async () => {
    const { send } = await startTransport([reply(401), reply(200)], { rotatesCredentials: true });
    expect(await send()).toBe("body");
  });

  it("is sent ten times at most", async () => {
    const { send, urls } = await startTransport([reply(429, "0")]);
    await expect(send()).rejects.toMatchObject({ code: 429 });
    expect(urls).toHaveLength(10);
  });

  it("is not sent when its fence has expired", async () => {
    const { send, urls } = await startTransport([reply(200)]);
    const fence = { signal: new AbortController().signal, remainingMs: () => 0 };
    await expect(send({ fence })).rejects.toThrow("no longer the leader");
    expect(urls).toEqual([]);
  });

  it("tells the server when its fence expires, and leaves out empty parameters", async () => {
    const { send, urls } = await startTransport([reply(200)]);
    const fence = { signal: new AbortController().signal, remainingMs: () => 700 };
    await send({ fence, query: { a: "b c", empty: "", unset: undefined, zero: 0 } });
    expect(urls).toEqual(["/x?a=b+c&zero=0&timeout=700ms"]);
  });

  it("ends at its deadline", async () => {
    const { send } = await startTransport([() => undefined]);
    await expect(send({ timeoutMs: 5 })).rejects.toBeInstanceOf(DeadlineError);
  });
});

it.each([
  ["GET", "body"],
  ["POST", "POST /x: socket hang up"],
] as const)("a %s on a keep-alive socket that the server closes ends with %j", async (method, outcome) => {
  const { send } = await startTransport([reply(200), reset, reply(200)]);
  await send();
  expect(await send({ method }).catch((error) => error.message)).toBe(outcome);
});
