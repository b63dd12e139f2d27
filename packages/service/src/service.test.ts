import { once } from "node:events";
import { get as httpGet, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { type Client, whenAborted } from "@nodeyard/kube";
import { ConfigMaps } from "@nodeyard/types";
import { expect, it, onTestFinished } from "vitest";
import { parseFlags } from "./flags.ts";
import { createHealthServer } from "./health.ts";
import { drain } from "./http.ts";
import { Metrics } from "./metrics.ts";
import { Service } from "./service.ts";

const log = { debug() {}, info() {}, warn() {}, error() {} };
const client = {} as Client;
const createService = () =>
  new Service(parseFlags(["--no-leader-elect"]), { host: client, tenant: client }, log, new Metrics());

it("is alive at once, and names each failing check until it is ready", async () => {
  const service = createService();
  let hasCertificate = false;
  service.readyWhen("a certificate", () => hasCertificate);
  const server = createHealthServer(service.metrics, () => service.listFailingChecks());
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => drain(server));
  const get = async (path: string) => {
    const response = await fetch(`http://127.0.0.1:${(server.address() as AddressInfo).port}${path}`);
    return `${response.status} ${await response.text()}`;
  };
  expect([await get("/healthz"), await get("/readyz")]).toEqual(["200 ok\n", "503 waiting for a certificate\n"]);
  hasCertificate = true;
  expect(await get("/readyz")).toBe("200 ok\n");
  service.cache(client, ConfigMaps);
  expect(await get("/readyz")).toBe("503 waiting for the cache of configmaps\n");
});

it("keeps only the newest few scrapes that are not being read", async () => {
  const { metrics } = createService();
  const large = Buffer.alloc(32 * 1024 * 1024, "#");
  metrics.addSource(() => Promise.resolve([large]));
  const server = createHealthServer(metrics, () => []);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => drain(server));
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/metrics`;
  const replies: IncomingMessage[] = [];
  while (replies.length < 6) replies.push((await once(httpGet(url, { agent: false }), "response"))[0]);
  const results = await Promise.allSettled(replies.map((reply) => once(reply.resume(), "end")));
  expect(results.map(({ status }) => status === "fulfilled")).toEqual([false, false, true, true, true, true]);
});

it("leads without a Lease when leader election is off, and shows it in a metric", async () => {
  const service = createService();
  service.lead("lease", async (term) => {
    expect(term.remainingMs()).toBe(Infinity);
    expect(await service.metrics.text()).toContain("\nnodeyard_leader 1\n");
  });
  await service.run(new AbortController().signal);
  expect(await service.metrics.text()).toContain("\nnodeyard_leader 0\n");
});

it("stops every loop when one fails", async () => {
  const service = createService();
  service.start(whenAborted);
  service.start(() => Promise.reject(new Error("broken")));
  await expect(service.run(new AbortController().signal)).rejects.toThrow("broken");
});

it("publishes reconciles under the documented names", async () => {
  const { metrics } = createService();
  metrics.trackController("c", () => 3, new AbortController().signal);
  metrics.recordReconcile({ controller: "c", result: "error", seconds: 2 });
  expect((await metrics.text()).split("\n")).toEqual(
    expect.arrayContaining([
      'nodeyard_reconciles_total{controller="c",result="error"} 1',
      'nodeyard_reconcile_seconds_sum{controller="c"} 2',
      'nodeyard_queue_depth{controller="c"} 3',
    ]),
  );
});
