// From a pending pod to a joined machine and back, with the real OpenTofu as a child process, and examples/tofu-lab.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ARCH, AutoNodesStage, inRepository, until } from "@nodeyard/lab";
import { MachineClaims, NodeEnvironments, NodeProviders, Nodes } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { typeOf } from "../support/auto-nodes.ts";
import { descendantsOf } from "../support/demo.ts";
import { labForFile } from "../support/lab.ts";
import { gitRepository, stackTraces } from "../support/tofu.ts";

const lab = await labForFile();
const [host, tenant, api, repository] = await Promise.all([
  lab.addCluster("host", { kind: "api-only" }),
  lab.addCluster("tenant"),
  lab.addMachineApi(),
  gitRepository(lab),
]);
const example = (path: string) => readFileSync(inRepository("examples", path), "utf8");
await Promise.all([
  host.addNamespace("nodeyard"),
  host.addNamespace("team"),
  host.installChartDefinitions("tofu-provider"),
  repository.commit(
    Object.fromEntries(
      ["node", "environment"].map((part) => [`gcp/${part}/main.tf`, example(`tofu-lab/${part}/main.tf`)]),
    ),
  ),
]);

// In the shape of a vCluster Platform provider, with the older, flat environment.
const properties = { api: api.url, project: "demo", region: "west", "kubernetes.io/arch": ARCH };
const from = (subPath: string) => ({ git: { repository: `file://${repository.path}`, subPath } });
const nodeTypes = [
  {
    name: "small-b",
    resources: { cpu: "4", memory: "16Gi" },
    properties: {
      ...properties,
      zone: "west-b",
      "instance-type": "standard-4",
      "terraform.vcluster.com/credentials": "*",
    },
  },
  {
    metadata: {},
    name: "large-c",
    resources: { cpu: 8, memory: "32Gi" },
    properties: { ...properties, "topology.kubernetes.io/zone": "west-c", "instance-type": "standard-8" },
  },
];
await host.client.create(NodeProviders, {
  metadata: { name: "cloud" },
  spec: { terraform: { nodeEnvironmentTemplate: from("gcp/environment"), nodeTemplate: from("gcp/node"), nodeTypes } },
});
const config = {
  tofu: lab.toolbox.pathOf("tofu"),
  cacheDirectory: join(lab.directory, "cache"),
  environmentIdleDelay: "5s",
};
const start = () =>
  lab.startService("tofu-provider", {
    kubeconfig: host.kubeconfig,
    namespace: "nodeyard",
    config,
    flags: ["--no-leader-elect"],
  });
let provider = await start();

const stage = new AutoNodesStage(lab, host, tenant);
const requirements = [
  { property: "project", operator: "In", values: ["demo"] },
  { property: "instance-type", operator: "In", values: ["standard-4", "standard-8"] },
];
const pool = {
  name: "workers",
  provider: "cloud",
  requirements,
  limits: { nodes: "5", cpu: "32" },
  disruption: { consolidateAfter: "0s" },
};
await stage.startShim(
  { privateNodes: { enabled: true, autoNodes: { dynamic: [pool] } } },
  { BATCH_IDLE_DURATION: "300ms", BATCH_MAX_DURATION: "2s" },
);

const POLL = { interval: 250, timeout: 100_000 };
const machines = () => [...api.things.keys()].filter((path) => path.startsWith("machines/"));

/** The next such call has its effect, and before it is answered, the OpenTofu that made it is killed. */
function killAt(method: string, alsoProvider: boolean): Promise<void> {
  return new Promise((resolve) => {
    api.after = async (call) => {
      if (call.method !== method || !call.path.startsWith("machines/")) return;
      api.after = undefined;
      const runs = (await descendantsOf(provider.pid)).filter(({ command }) => command.includes("-auto-approve"));
      if (alsoProvider) await provider.stop("SIGKILL");
      for (const { pid } of runs) process.kill(pid, "SIGKILL");
      if (alsoProvider) provider = await start();
      resolve();
    };
  });
}

describe("a pool on OpenTofu", { sequential: true }, () => {
  it("gives a pod the next type when an apply is killed, and destroys what that had made", async () => {
    const killed = killAt("PUT", false);
    await stage.deploy("workers");
    await killed;
    await expect.poll(() => stage.running("workers"), POLL).toHaveLength(1);
    expect((await stage.nodes("workers")).map(typeOf)).toContain("large-c");
    await expect.poll(machines, POLL).toEqual((await stage.running("workers")).map((name) => `machines/${name}`));
    expect(await stage.events("workers", "MachineFailed")).toEqual([
      expect.stringContaining("small-b failed (Killed)"),
    ]);
    expect(api.calls.filter(({ path }) => path.startsWith("networks/"))).toHaveLength(1);
  });

  it("takes a quota error for no capacity, and shows its words only on the host", async () => {
    api.before = ({ method }) => (method === "PUT" ? "Quota 'CPUS' exceeded. Limit: 8.0 in region west." : undefined);
    await stage.deploy("workers", { replicas: 2, requests: { cpu: "5" } });
    const events = async () => (await stage.events("workers", "MachineFailed")).join();
    await expect.poll(events, POLL).toContain("large-c failed (NoCapacity)");
    expect([await events(), provider.log()]).toEqual([
      expect.not.stringContaining("CPUS"),
      expect.stringContaining("Quota 'CPUS' exceeded"),
    ]);
  });

  it("leaves nothing when the pods go, although OpenTofu and the provider are killed in the destroy", async () => {
    await until("one claim", async () => (await host.client.list(MachineClaims)).length === 1);
    const killed = killAt("DELETE", true);
    await stage.deploy("workers", { replicas: 0 });
    await killed;
    const left = async () => [
      ...api.things.keys(),
      ...(await stackTraces(host)),
      ...(
        await Promise.all([
          host.client.list(MachineClaims),
          host.client.list(NodeEnvironments),
          tenant.client.list(Nodes),
        ])
      ).flat(),
    ];
    await expect.poll(left, POLL).toEqual([]);
  });
});

it("the examples for GCE and for SSH are NodeProviders", async () => {
  for (const file of ["tofu-gce/node-provider.yaml", "node-provider-ssh.yaml"]) {
    const written = parse(example(file));
    expect((await host.client.create(NodeProviders, written, { dryRun: true })).spec).toEqual(written.spec);
  }
});
