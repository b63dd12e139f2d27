// Karpenter's variables make its batch window an hour long. So a pod gets a machine only if the config's key takes effect.
import { AutoNodesEnvironment } from "@nodeyard/lab";
import { expect, it } from "vitest";
import { poolsConfig, small } from "../support/auto-nodes.ts";
import { labForFile } from "../support/lab.ts";

const env = await AutoNodesEnvironment.start(await labForFile());
await env.applyProvider("cloud", [small]);
const pools = { idle: { provider: "cloud" }, max: { provider: "cloud" } };

it.each(["idle", "max"])("ends the batch window after batch.%sDuration", async (name) => {
  const config = poolsConfig(pools, { batch: { [`${name}Duration`]: "200ms" } });
  await env.startShim(config, { BATCH_IDLE_DURATION: "1h", BATCH_MAX_DURATION: "1h" });
  await env.deploy(name);
  await expect.poll(() => env.listPodNodes(name)).toHaveLength(1);
});
