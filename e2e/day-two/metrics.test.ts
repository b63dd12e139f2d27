import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync } from "node:fs";
import { get, type IncomingMessage } from "node:http";
import { join } from "node:path";
import { AutoNodesEnvironment } from "@nodeyard/lab";
import { NodeClaims, NodePools, NodeProviders, Pods } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { listNodeClaims, poolsConfig, small } from "../support/auto-nodes.ts";
import { labForFile } from "../support/lab.ts";
import { promtool, renderMonitoring, scrape, sumSamples } from "../support/monitoring.ts";

const lab = await labForFile();
const env = await AutoNodesEnvironment.start(lab);
const { host, tenant, cloud } = env;
// Karpenter makes label names of these, and Prometheus takes no dot in one.
const properties = { "example.com/gpu.count": "1", "example.com/gpu-count": "2", "example.com/disk.kind": "ssd" };
// As labels, these would repeat names that Karpenter's metrics have, and it would exit.
const clashing = { "example.com/managed": "yes", "example.com/Resource-Type": "vm" };
await Promise.all([
  env.applyProvider("web", [{ ...small, properties: { ...properties, ...clashing } }]),
  ...["fixed", "slow", "mute", "held"].map((name) => env.applyProvider(name, [small])),
  // No install serves this one.
  host.client.create(NodeProviders, { metadata: { name: "dead" }, spec: { ssh: { nodeTypes: [] } } }),
]);
cloud.behaviours.set("slow", () => ({ staysOff: true })).set("mute", () => ({ staysOff: true }));
const config = poolsConfig({
  web: { limits: { cpu: 10 } },
  fixed: { quantity: 1 },
  slow: {},
  mute: { joinTimeout: "2s" },
  held: {},
  dead: {},
});
const sockets = mkdtempSync(join(lab.directory, "s"));
let shim = await env.startShim(config, { BATCH_IDLE_DURATION: "300ms", TMPDIR: sockets });

const read = async (name: string, labels?: Record<string, string>) =>
  sumSamples((await scrape(shim)).samples, name, labels);
const countStartups = async (pool: string) => {
  const { samples } = await scrape(shim);
  const own = samples.filter(
    ({ name, labels }) => name === "nodeyard_node_startup_seconds_count" && labels.pool === pool,
  );
  return Object.fromEntries(own.map(({ labels, value }) => [labels.stage, value]));
};
const countsOf = (machines: number, withPod: number) => ({
  ...Object.fromEntries(["Claiming", "Building", "Booting", "Joined"].map((stage) => [stage, machines])),
  Pending: withPod,
  Total: withPod,
});
const getBridgePid = () => Number([...shim.log().matchAll(/"pid":(\d+),"msg":"Karpenter started"/g)].at(-1)?.[1]);

function expectValid(text: string) {
  const { stdout, stderr, error } = spawnSync(promtool, ["check", "metrics"], { input: text, encoding: "utf8" });
  expect(error).toBeUndefined();
  // promtool also has advice on names, which are not ours to change in a library's metrics.
  const problems = (stdout + stderr)
    .split("\n")
    .filter((line) => !/^$|^(nodejs|go|karpenter|operator)_\w+ /.test(line));
  expect(problems).toEqual([]);
  const families: string[] = text.match(/^# TYPE \S+/gm) ?? [];
  expect(families.filter((family, index) => families.indexOf(family) !== index)).toEqual([]);
}

it("counters and gauges start at 0", async () => {
  await expect.poll(() => read("nodeyard_karpenter_up")).toBe(1);
  expect(await countStartups("web")).toEqual(countsOf(0, 0));
  expect([
    await read("nodeyard_machines_total", { pool: "mute", outcome: "JoinTimeout" }),
    await read("nodeyard_reconciles_total", { controller: "back-offs", result: "error" }),
    await read("nodeyard_karpenter_call_seconds_count", { method: "Delete" }),
    await read("nodeyard_shim_blocked", { reason: "TenantUnreachable" }),
    await read("nodeyard_pool_machines", { pool: "web", stage: "Ready" }),
  ]).toEqual([0, 0, 0, 0, 0]);
});

describe.concurrent("a pool's metrics", () => {
  it("time a machine from its pending pod, in stages that add up", async ({ expect }) => {
    await env.deploy("web");
    await expect.poll(() => countStartups("web")).toEqual(countsOf(1, 1));
    const readSum = async (stage?: string) =>
      (await read("nodeyard_node_startup_seconds_sum", { pool: "web", ...(stage && { stage }) }))!;
    expect(await readSum("Total")).toBeGreaterThan(0);
    expect(await readSum()).toBeCloseTo(2 * (await readSum("Total")));
    await expect.poll(() => read("nodeyard_pool_machines", { pool: "web", stage: "Ready" })).toBe(1);
  });

  it("have no total for a machine that no pod waited for", async ({ expect }) => {
    await expect.poll(() => countStartups("fixed")).toEqual(countsOf(1, 0));
  });

  it("show a machine that stays in a stage", async ({ expect }) => {
    await env.deploy("slow");
    const booting = { pool: "slow", stage: "Booting" };
    await expect.poll(() => read("nodeyard_pool_stage_age_seconds", booting)).toBeGreaterThan(1);
    expect(await read("nodeyard_pool_machines", booting)).toBe(1);
    expect(await read("nodeyard_pool_stage_timeout_seconds", booting)).toBe(14 * 60);
  });

  it("show a join that times out, and the back-off", async ({ expect }) => {
    await env.deploy("mute");
    await expect.poll(() => read("nodeyard_machines_total", { pool: "mute", outcome: "JoinTimeout" })).toBeTruthy();
    await expect.poll(() => read("nodeyard_pool_backoff_types", { pool: "mute" })).toBe(1);
    expect(await read("nodeyard_pool_backoff_types", { pool: "web" })).toBe(0);
    await env.undeploy("mute");
  });

  it("show a provider without a heartbeat", async ({ expect }) => {
    expect(await read("nodeyard_pool_provider_down", { pool: "dead" })).toBe(1);
    await expect.poll(() => read("nodeyard_pool_provider_down", { pool: "web" })).toBe(0);
  });

  it("show a drain that a budget holds, and return to 0 with the last machine", async ({ expect }) => {
    await env.deploy("held");
    await tenant.kubectl(["create", "pdb", "held", "--selector=app=held", "--min-available=1"]);
    await expect.poll(() => env.listPodNodes("held")).toHaveLength(1);
    await expect.poll(() => read("nodeyard_pool_machines", { pool: "held", stage: "Ready" })).toBe(1);
    const [nodeClaim] = await listNodeClaims(env, "held");
    // So that no replacement is built.
    cloud.behaviours.set("held", () => ({ refuses: true }));
    await tenant.client.delete(NodeClaims, nodeClaim!.metadata);
    await expect
      .poll(() => read("nodeyard_pool_blocked_drains", { pool: "held", reason: "PodDisruptionBudget" }))
      .toBe(1);
    await expect
      .poll(() => read("nodeyard_pool_stage_age_seconds", { pool: "held", stage: "Draining" }))
      .toBeGreaterThan(0);

    await env.undeploy("held");
    const gauges = ["machines", "stage_age_seconds", "blocked_drains"].map((name) => `nodeyard_pool_${name}`);
    await expect.poll(() => Promise.all(gauges.map((name) => read(name, { pool: "held" })))).toEqual([0, 0, 0]);
    await expect.poll(() => read("karpenter_nodepools_usage", { nodepool: "held", resource_type: "cpu" })).toBe(0);
  });
});

it("has what Karpenter's own dashboards select, in a valid exposition", async () => {
  const node = { nodepool: "web", instance_type: "small", resource_type: "cpu" };
  const selectors: [string, Record<string, string>?][] = [
    ["karpenter_nodes_allocatable", { ...node, gpu_count: "2", disk_kind: "ssd" }],
    ["karpenter_nodes_total_pod_requests", node],
    ["karpenter_nodepools_usage", { nodepool: "web" }],
    ["karpenter_nodepools_limit", { nodepool: "web" }],
    ["karpenter_pods_state", { nodepool: "web", phase: "Running" }],
    ["karpenter_pods_startup_duration_seconds", { quantile: "0.5" }],
    ["karpenter_nodes_created_total", { nodepool: "web" }],
    ["karpenter_nodes_terminated_total", { nodepool: "held" }],
    ["karpenter_nodes_termination_duration_seconds", { quantile: "0.5" }],
    ["karpenter_voluntary_disruption_eligible_nodes"],
    ["karpenter_cloudprovider_duration_seconds_count", { method: "Create", provider: "nodeyard" }],
    ["controller_runtime_reconcile_total"],
    ["controller_runtime_reconcile_errors_total"],
    ["controller_runtime_reconcile_time_seconds_bucket"],
    ["workqueue_depth"],
  ];
  const listMissing = async () => {
    const { samples } = await scrape(shim);
    return selectors.filter(([name, labels]) => sumSamples(samples, name, labels) === undefined);
  };
  await expect.poll(listMissing).toEqual([]);
  const { text } = await scrape(shim);
  expect(text.match(/^karpenter_build_info.*/gm)).toEqual([expect.stringMatching(/[{,]version="\d+\.\d+\.\d+"} 1$/)]);
  expectValid(text);
});

it("counts the tenant's pods, and names none of them", async () => {
  await env.deploy("confidential", { replicas: 3, nodeSelector: { pool: "none" } });
  const readPending = async () =>
    (await scrape(shim)).samples.filter(
      ({ name, labels }) => name === "karpenter_pods_state" && labels.phase === "Pending" && labels.node === "",
    );
  const countPending = async () =>
    (await tenant.client.list(Pods, { fieldSelector: "status.phase=Pending,spec.nodeName=" })).length;
  await expect.poll(async () => (await tenant.client.list(Pods, { labelSelector: "app=confidential" })).length).toBe(3);
  await expect
    .poll(async () => [(await readPending()).map(({ value }) => value), await countPending()] as const)
    .toSatisfy(([values, pods]: [number[], number]) => values.length === 1 && values[0] === pods);
  await expect.poll(() => read("karpenter_pods_unbound_time_seconds")).toBeDefined();
  expect((await scrape(shim)).text).not.toMatch(/confidential|namespace="default"/);
});

it("serves every metric that the chart's alerts and dashboard name", async () => {
  const { rules, queries, endpoints } = await renderMonitoring("karpenter-shim");
  const served = new Set((await scrape(shim)).samples.map(({ name }) => name));
  const named = new Set(JSON.stringify([rules, queries]).match(/\b(nodeyard|process)_\w+/g));
  // These two are the webhook's and the proxy's.
  expect([...named].filter((name) => !served.has(name))).toEqual([
    "nodeyard_admission_seconds_bucket",
    "nodeyard_kubelet_proxy_requests_total",
  ]);
  expect(endpoints).toMatchObject([{ honorLabels: false }]);
});

it("a tenant's text stays in a label, and a very long one is left out", async () => {
  const { template } = (await tenant.client.get(NodePools, { name: "dead" }))!.spec;
  const limits = { 'x"} 1\nnodeyard_forged 1\n': "1", ["y".repeat(2000)]: "1" };
  await tenant.client.create(NodePools, { metadata: { name: "forged" }, spec: { template, limits } });
  await expect.poll(() => read("karpenter_nodepools_limit", { nodepool: "forged" })).toBe(1);
  expect([await read("nodeyard_forged"), await read("nodeyard_karpenter_dropped_series")]).toEqual([undefined, 1]);
  expectValid((await scrape(shim)).text);
});

it("the bridge leaves out its largest families, whole, to stay within the size that the shim asks for", async () => {
  const [socket] = readdirSync(sockets, { recursive: true, encoding: "utf8" }).filter((path) =>
    path.endsWith(".metrics"),
  );
  const limit = 50_000;
  const request = get({ socketPath: join(sockets, socket!), path: `/metrics?limit=${limit}`, agent: false });
  const [response] = (await once(request, "response")) as [IncomingMessage];
  const text = (await response.toArray()).join("");
  expect(text.length).toBeLessThanOrEqual(limit);
  expect(Number(response.headers["dropped-series"])).toBeGreaterThan(1000);
  expect(text).toContain("\nkarpenter_build_info{");
  expect(text).not.toContain("controller_runtime_reconcile_time_seconds");
  expectValid(text);
});

it("a Karpenter that hangs costs only its own metrics, and is restarted", async () => {
  expect(await read("nodeyard_karpenter_exits_total")).toBe(0);
  process.kill(getBridgePid(), "SIGSTOP");
  const { text, samples } = await scrape(shim);
  expect(["nodeyard_karpenter_up", "nodeyard_leader"].map((name) => sumSamples(samples, name))).toEqual([0, 1]);
  expect(text).not.toMatch(/^karpenter_/m);
  await expect.poll(() => shim.log(), { timeout: 90_000 }).toContain("Karpenter does not answer");
  await expect.poll(() => read("nodeyard_karpenter_exits_total")).toBe(1);
  await expect.poll(() => read("karpenter_build_info")).toBe(1);
});

it("after a restart, times the machine that was still booting, and none a second time", async () => {
  shim = await env.startShim(config);
  await expect.poll(() => read("nodeyard_reconciles_total", { controller: "startup-times" })).toBeGreaterThan(0);
  const [claim] = await env.listClaims("slow");
  await cloud.switchOn(claim!.metadata.name);
  await expect.poll(() => countStartups("slow")).toEqual(countsOf(1, 1));
  expect(await read("nodeyard_node_startup_seconds_sum", { pool: "slow", stage: "Booting" })).toBeGreaterThan(1);
  expect([await countStartups("web"), await countStartups("fixed")]).toEqual([countsOf(0, 0), countsOf(0, 0)]);
});
