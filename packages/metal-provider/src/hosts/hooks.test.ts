import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { expect, it, onTestFinished } from "vitest";
import { buildAccess, HOOK } from "../test-fixtures.ts";
import { callHook, getHookTimeout } from "./hooks.ts";

/** Calls a server on loopback that gives these answers in turn, and then repeats the last. */
async function call(answers: [status: number, body?: string][], timeout?: string) {
  const requests: object[] = [];
  const server = createServer((request, response) => {
    void json(request).then((body) => {
      const [status, text] = answers[requests.length] ?? answers.at(-1)!;
      requests.push({ authorization: request.headers.authorization, body });
      response.writeHead(status, { Location: "/moved", Connection: "close" }).end(text);
    });
  });
  onTestFinished(() => void server.close());
  await once(server.listen(0, "127.0.0.1"), "listening");
  const hook = { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/s3cret`, timeout };
  const options = { action: "reimage", hook, access: buildAccess(), token: "token\n", id: "job" } as const;
  const result = await callHook(options, new AbortController().signal).catch((error: Error) => error.message);
  return { result, requests };
}

it("repeats the same request while the hook answers 202", async () => {
  const body = { action: "reimage", id: "job", provider: "rack", host: { name: "a", address: "a" } };
  const request = { authorization: "Bearer token", body };
  expect(await call([[202], [200, '{"hostKey":"new"}']])).toEqual({
    result: { hostKey: "new" },
    requests: [request, request],
  });
});

it.each(["", "done", "null", '{"hostKey":1}'])("takes the reply %j as done, with no key", async (text) => {
  expect((await call([[200, text]])).result).toEqual({});
});

it.each([
  [500, "answers 500"],
  [307, "cannot be reached (TypeError)"],
])("fails on a %i, and quotes neither the URL nor the reply", async (status, cause) => {
  const { result, requests } = await call([[status, "s3cret"]]);
  expect([result, requests.length]).toEqual([`the reimage hook ${cause}. See the log of its server.`, 1]);
});

it("makes no call after its timeout", async () => {
  const { result, requests } = await call([[202], [200]], "450ms");
  expect([result, requests.length]).toEqual([expect.stringContaining("has not finished within its timeout"), 1]);
});

it.each([
  ["reimage", undefined, 3_600_000],
  ["powerOn", undefined, 600_000],
  ["reimage", "45m", 2_700_000],
] as const)("%s with the timeout %s may take %i ms", (action, timeout, expected) => {
  expect(getHookTimeout(action, { ...HOOK, timeout })).toBe(expected);
});
