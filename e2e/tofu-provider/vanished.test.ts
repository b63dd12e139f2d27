// A pool on OpenTofu loses all its machines. Repair keeps its default of 20 minutes, so it replaces none of them.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ARCH, AutoNodesEnvironment, resolveInRepository, until } from "@nodeyard/lab";
import { NodeProviders } from "@nodeyard/types";
import { expect, it } from "vitest";
import { getNames, poolsConfig } from "../support/auto-nodes.ts";
import { labForFile } from "../support/lab.ts";
import { listStackObjects } from "../support/tofu.ts";

const lab = await labForFile();
const [host, tenant, api] = await Promise.all([
  lab.addCluster("host", { kind: "api-only" }),
  lab.addCluster("tenant", { controllerManagerFlags: { "node-monitor-grace-period": "25s" } }),
  lab.addMachineApi(),
]);
await Promise.all([
  host.addNamespace("nodeyard"),
  host.addNamespace("team"),
  host.installChartDefinitions("tofu-provider"),
]);

const readModule = (part: string) => readFileSync(resolveInRepository("examples/tofu-lab", part, "main.tf"), "utf8");
// The lab's cloud has no plugin, so the test writes its answers to files.
const node = `${readModule("node")}
  output "machine_state" { value = try(file("${lab.directory}/\${var.vcluster.nodeClaim.metadata.name}.state"), "running") }`;
await host.client.create(NodeProviders, {
  metadata: { name: "cloud" },
  spec: {
    properties: { api: api.url, region: "west", "instance-type": "standard-4", "kubernetes.io/arch": ARCH },
    terraform: {
      nodeEnvironmentTemplate: { inline: readModule("environment") },
      nodeTemplate: { inline: node },
      nodeTypes: [{ name: "small", resources: { cpu: 2, memory: "4Gi" } }],
    },
  },
});
const config = { tofu: lab.tools.getPath("tofu"), cacheDirectory: join(lab.directory, "cache") };
await lab.startService("tofu-provider", { kubeconfig: host.kubeconfig, namespace: "nodeyard", config });
const env = new AutoNodesEnvironment(lab, host, tenant);
await env.startShim(poolsConfig({ workers: { provider: "cloud", limits: { nodes: 2 } } }));

it("a full pool is replaced when its cloud deletes one machine and stops the other", { timeout: 240_000 }, async () => {
  await env.deploy("workers", { replicas: 2 });
  const listReady = async () =>
    getNames((await env.listClaims("workers")).filter(({ status }) => status?.stage === "Ready"));
  const old = await until("two nodes", () => listReady().then((names) => names.length === 2 && names), {
    timeoutMs: 100_000,
  });

  for (const [index, name] of old.entries()) {
    await api.resources.get(`machines/${name}`)!.destroy();
    writeFileSync(join(lab.directory, `${name}.state`), index === 0 ? "gone" : "stopped");
  }
  const listNew = async () => (await env.listPodNodes("workers")).filter((name) => !old.includes(name));
  await expect.poll(listNew, { timeout: 120_000, interval: 250 }).toHaveLength(2);

  expect(
    (await env.listEventMessages("workers", "MachineFailed")).map((text) => /\((\w+)\)/.exec(text)?.[1]).sort(),
  ).toEqual(["MachineLost", "MachineStopped"]);
  const listLeft = async () => [
    ...api.resources.keys(),
    ...getNames(await env.listNodes("workers")),
    ...(await listStackObjects(host)),
  ];
  await expect
    .poll(async () => (await listLeft()).filter((each) => old.some((name) => each.includes(name))))
    .toEqual([]);
});
