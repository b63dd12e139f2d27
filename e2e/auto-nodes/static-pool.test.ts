import { AutoNodesEnvironment, until } from "@nodeyard/lab";
import { findCondition, isConditionTrue, NodeClaims, NodePools } from "@nodeyard/types";
import { expect, it } from "vitest";
import { type CallSteps, startApiProxy } from "../support/api-proxy.ts";
import { getNames, listNodeClaims, poolsConfig, SLOWLY, small } from "../support/auto-nodes.ts";
import { labForFile } from "../support/lab.ts";

const lab = await labForFile();
const env = await AutoNodesEnvironment.start(lab);
let creates = 0;
let replacement: CallSteps | undefined;
const tenantKubeconfig = await startApiProxy(lab, env.tenant, ({ method, url }) => {
  if (method !== "POST" || !url!.includes("/nodeclaims")) return undefined;
  return ++creates === 2 ? replacement : undefined;
});
await env.applyProvider("base", [small]);
env.shim = await lab.startService("karpenter-shim", {
  kubeconfig: env.host.kubeconfig,
  tenantKubeconfig,
  namespace: "team",
  flags: ["--no-leader-elect"],
  config: poolsConfig({ base: { quantity: 1, limits: { nodes: 2 } } }),
});
const listInitialized = async () =>
  getNames((await listNodeClaims(env, "base")).filter((claim) => isConditionTrue(claim, "Initialized")));

/** Karpenter counts the pool's nodes by itself too, but sometimes before it knows of the new one. */
async function triggerCount() {
  const { client } = env.tenant;
  for (const replicas of [2, 1]) await client.patch(NodePools, { name: "base" }, { spec: { replicas } });
  await until("Karpenter to find a node too many", async () => {
    const pool = (await client.get(NodePools, { name: "base" }))!;
    const isCurrent = findCondition(pool, "Ready")?.observedGeneration === pool.metadata.generation;
    return isCurrent && env.shim!.log().includes("deprovisioning nodeclaims");
  });
}

it("a static pool's node gets one replacement, and first, on a slow API server", { timeout: 300_000 }, async () => {
  await expect.poll(listInitialized).toHaveLength(1);
  const [old] = await listInitialized();
  await env.deploy("base");
  await expect.poll(() => env.listPodNodes("base")).toHaveLength(1);
  const listPoolSizes = env.watchPoolSizes("base");
  // Any change makes Karpenter count the old NodeClaim again, until it has the reply about the new one.
  replacement = {
    before: () =>
      env.tenant.client.patch(NodeClaims, { name: old! }, { metadata: { annotations: { changed: "yes" } } }),
    async after() {
      await until("the second machine", () => env.cloud.machines.size === 2);
      await triggerCount();
    },
  };
  await env.applyProvider("base", [small], "second");
  await expect.poll(async () => getNames(await listNodeClaims(env, "base")), SLOWLY).not.toContain(old);
  expect([listPoolSizes(), creates]).toEqual([[1], 2]);
});
