import { readdirSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { AutoNodesEnvironment, chooseTier, Lab, SMALL, until } from "@nodeyard/lab";
import { isConditionTrue, NODE_POOL_LABEL, NodeClaims, NodePools } from "@nodeyard/types";
import { measureBurst } from "./auto-nodes-burst.ts";
import { createNodeClaim } from "./auto-nodes-load.ts";
import { median, readPeakMemoryMiB, runInParallel } from "./measure.ts";
import type { Figure } from "./runner.ts";

const TRIALS = ["0", "1", "2", "3", "4"];
const SCENARIOS = ["type", "pool", "next", "later"];
const small = { name: "small", resources: SMALL };

/** From the API server's answer that the NodeClaim exists. */
async function measureFirstCallMs(env: AutoNodesEnvironment): Promise<number> {
  const delays: number[] = [];
  for (let count = 0; count < 60; count++) {
    const [name, index] = [`single-${count}`, env.cloud.requests.length];
    await createNodeClaim(env.tenant, "plain", name);
    const created = performance.now();
    const { at } = await until("the back end", () => env.cloud.requests[index]);
    await until("the launch", async () => (await env.tenant.client.get(NodeClaims, { name }))?.status?.providerID);
    if (count >= 10) delays.push(at - created);
  }
  return median(delays);
}

/** From a failure until the back end is asked for the next machine. A failed type is in back-off, so each trial has its own. */
async function measureFallbackSeconds(env: AutoNodesEnvironment, scenario: string): Promise<number> {
  const seconds: number[] = [];
  for (const trial of TRIALS) {
    const [name, index] = [`${scenario}-${trial}`, env.cloud.requests.length];
    await env.deploy(name, { nodeSelector: { job: name } });
    const first = await until("the first claim", () => env.cloud.requests[index]);
    let failedAt = first.at;
    if (scenario === "later") {
      const scope = { labelSelector: `${NODE_POOL_LABEL}=${name}` };
      await until("the launch", async () => (await env.tenant.client.list(NodeClaims, scope))[0]?.status?.providerID);
      await until("the machine", () => env.cloud.machines.has(first.claim.metadata.name));
      env.cloud.fail(first.claim.metadata.name, "Broken");
      failedAt = performance.now();
    }
    const second = await until("the next claim", () =>
      env.cloud.requests.slice(index).find(({ claim }) => claim.spec.typeRef === "small"),
    );
    seconds.push((second.at - failedAt) / 1000);
  }
  return Math.max(...seconds);
}

/** Asks on the socket, as the bridge does. */
async function measureInstanceTypesMs(lab: Lab): Promise<{ warm: number; whole: number }> {
  const socketPath = join(
    lab.directory,
    readdirSync(lab.directory).find((name) => name.startsWith("shim-")) ?? "",
    "socket",
  );
  const ask = (revision: string): Promise<string> =>
    new Promise((resolve, reject) => {
      const options = {
        socketPath,
        method: "POST",
        path: "/GetInstanceTypes",
        headers: { "Content-Type": "application/json" },
      };
      request(options, (response) => resolve(text(response)))
        .on("error", reject)
        .end(JSON.stringify({ nodeClass: "many", labelKeys: [], revision }));
    });
  const time = async (revision: string): Promise<number> => {
    const times: number[] = [];
    for (let count = 0; count < 50; count++) {
      const started = performance.now();
      await ask(revision);
      times.push(performance.now() - started);
    }
    return median(times);
  };
  const { revision, types } = JSON.parse(await ask("")) as { revision: string; types?: unknown[] };
  if (types?.length !== 600) throw new Error(`the pool has ${types?.length} types`);
  return { warm: await time(revision), whole: await time("") };
}

async function start(env: AutoNodesEnvironment, pools: Record<string, object>): Promise<number> {
  const dynamic = Object.entries(pools).map(([name, pool]) => ({ name, provider: name, ...pool }));
  const { pid } = await env.startShim({ privateNodes: { autoNodes: { dynamic } } }, {});
  const areReady = async (): Promise<boolean> => {
    const ready = (await env.tenant.client.list(NodePools)).filter((pool) => isConditionTrue(pool, "Ready"));
    return dynamic.every(({ name }) => ready.some(({ metadata }) => metadata.name === name));
  };
  await until("the NodePools", areReady);
  return pid;
}

async function measureFallback(lab: Lab): Promise<Figure[]> {
  const env = await AutoNodesEnvironment.start(lab);
  const pools: Record<string, object> = {
    many: { limits: { cpu: 1000, memory: "4Ti", nodes: 100 }, nodeLabels: { job: "none" } },
  };
  const cheap = { ...small, name: "cheap", cost: 1 };
  for (const scenario of SCENARIOS) {
    for (const trial of TRIALS) {
      const name = `${scenario}-${trial}`;
      await env.applyProvider(name, { pool: [cheap], next: [small] }[scenario] ?? [cheap, small]);
      env.cloud.behaviours.set(name, ({ spec }) => ({
        staysOff: true,
        refuses: spec.typeRef === "cheap" && scenario !== "later",
      }));
      pools[name] =
        scenario === "next" ? { nodeLabels: { job: `pool-${trial}` } } : { nodeLabels: { job: name }, weight: 10 };
    }
  }
  const sizes = Array.from({ length: 600 }, (_, index) => ({
    name: `type-${index}`,
    resources: { cpu: 1 + (index % 64), memory: `${2 + index}Gi` },
    properties: { zone: `zone-${index % 3}`, family: `family-${index % 20}` },
  }));
  await env.applyProvider("many", sizes);
  await start(env, pools);
  const { warm, whole } = await measureInstanceTypesMs(lab);
  return [
    {
      name: "auto-nodes: seconds from a refusal to the next type, worst of 5",
      value: await measureFallbackSeconds(env, "type"),
      atMost: 2,
    },
    {
      name: "auto-nodes: seconds from a refusal to the next pool, worst of 5",
      value: await measureFallbackSeconds(env, "pool"),
    },
    {
      name: "auto-nodes: seconds from a later failure to the next type, worst of 5",
      value: await measureFallbackSeconds(env, "later"),
      atMost: 5,
    },
    { name: "auto-nodes: ms to answer for 600 types, p50", value: warm, atMost: 10 },
    { name: "auto-nodes: the same after a change, with every type sent", value: whole },
  ];
}

async function measureClaims(lab: Lab): Promise<Figure[]> {
  const env = await AutoNodesEnvironment.start(lab);
  await env.applyProvider("plain", [small]);
  env.cloud.behaviours.set("plain", () => ({ staysOff: true }));
  const pid = await start(env, { plain: { limits: { nodes: 1000 } } });
  const firstCall = await measureFirstCallMs(env);
  await runInParallel(Array.from({ length: 1000 - env.cloud.machines.size }), (_, index) =>
    createNodeClaim(env.tenant, "plain", `bulk-${index}`),
  );
  await until("1,000 machines", () => env.cloud.machines.size === 1000, { timeoutMs: 300_000 });
  const areLaunched = async (): Promise<boolean> =>
    (await env.tenant.client.list(NodeClaims)).every(({ status }) => status?.providerID);
  await until("1,000 launches", areLaunched, { timeoutMs: 300_000 });
  return [
    { name: "auto-nodes: ms from a NodeClaim to the back end's first call, p50", value: firstCall, atMost: 100 },
    { name: "auto-nodes: the shim's peak RSS in MiB with 1,000 claims", value: readPeakMemoryMiB(pid), atMost: 120 },
  ];
}

export async function autoNodes(): Promise<Figure[]> {
  const figures: Figure[] = [];
  for (const measure of [measureClaims, measureFallback]) {
    const lab = await Lab.start("simulated");
    figures.push(...(await measure(lab).finally(() => lab.close())));
  }
  const { tier, reason } = await chooseTier();
  if (tier === "real") return [...figures, ...(await measureBurst())];
  process.stderr.write(`The burst against kwok is left out, because ${reason}.\n`);
  return figures;
}
