import { mkdtempSync, rmSync } from "node:fs";
import { createServer, type ServerResponse } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { whenAborted } from "@nodeyard/kube";
import { listen, Metrics } from "@nodeyard/service";
import { expect, it, onTestFinished } from "vitest";
import { KarpenterScraper } from "./scrape.ts";

type Reply = (response: ServerResponse) => void;
const BODY = "karpenter_x 1\n";
const whole: Reply = (response) => response.setHeader("Dropped-Series", 7).end(BODY);

async function setUp(reply: Reply | undefined, timeoutMs = 60_000) {
  const directory = mkdtempSync(join(tmpdir(), "scrape-"));
  const requests: (string | undefined)[] = [];
  const server = createServer(({ url }, response) => {
    requests.push(url);
    reply?.(response);
  });
  if (reply) await listen(server, { path: join(directory, "socket.metrics") }, "TMPDIR");
  onTestFinished(() => {
    server.close().closeAllConnections();
    rmSync(directory, { recursive: true, force: true });
  });
  const [metrics, session] = [new Metrics(), new AbortController()];
  const scraper = new KarpenterScraper(metrics, { timeoutMs, maxBytes: 100 });
  const scraping = scraper.scrapeDuring(join(directory, "socket"), whenAborted(session.signal));
  const scrape = async () => (await metrics.scrape()).join("").match(/^(nodeyard_)?karpenter.*/gm);
  return { scrape, requests, end: () => (session.abort(), scraping) };
}

const WITHOUT = ["nodeyard_karpenter_up 0", "nodeyard_karpenter_dropped_series 0"];

it("appends Karpenter's metrics while it runs, with one read for scrapes that overlap", async () => {
  const { scrape, requests, end } = await setUp(whole);
  const expected = ["nodeyard_karpenter_up 1", "nodeyard_karpenter_dropped_series 7", "karpenter_x 1"];
  expect(await Promise.all([scrape(), scrape()])).toEqual([expected, expected]);
  expect(requests).toEqual(["/metrics?limit=100"]);
  await end();
  expect(await scrape()).toEqual(WITHOUT);
});

const half = (response: ServerResponse, then?: () => void) =>
  response.setHeader("Content-Length", BODY.length).write("karpenter_", then);

it.each<[string, Reply | undefined]>([
  ["is dead", undefined],
  ["never answers", () => undefined],
  ["hangs in the middle", (response) => half(response)],
  ["dies in the middle", (response) => half(response, () => response.destroy())],
  ["answers with an error", (response) => Object.assign(response, { statusCode: 500 }).end(BODY)],
  ["sends too much", (response) => response.end(BODY.repeat(10))],
  ["gives no length", (response) => response.write(BODY, () => response.end())],
])("leaves out all of a Karpenter that %s", async (_, reply) => {
  expect(await (await setUp(reply, 200)).scrape()).toEqual(WITHOUT);
});
