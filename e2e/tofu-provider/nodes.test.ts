// From a pending pod to a joined machine and back, with the real OpenTofu as a child process, and examples/tofu-lab.
import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { ARCH, AutoNodesEnvironment, resolveInRepository, until } from "@nodeyard/lab";
import {
  isConditionTrue,
  MachineClaims,
  NODE_POOL_LABEL,
  NodeClaims,
  NodeEnvironments,
  NodeProviders,
  Nodes,
} from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { getInstanceType } from "../support/auto-nodes.ts";
import { listDescendants } from "../support/demo.ts";
import { labForFile } from "../support/lab.ts";
import { createGitRepository, listStackObjects } from "../support/tofu.ts";

const lab = await labForFile();
const [host, tenant, api, repository] = await Promise.all([
  lab.addCluster("host", { kind: "api-only" }),
  lab.addCluster("tenant"),
  lab.addMachineApi(),
  createGitRepository(lab),
]);
const example = (path: string) => readFileSync(resolveInRepository("examples", path), "utf8");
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
  tofu: lab.tools.getPath("tofu"),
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

const env = new AutoNodesEnvironment(lab, host, tenant);
const requirements = [
  { property: "project", operator: "In", values: ["demo"] },
  { property: "instance-type", operator: "In", values: ["standard-4", "standard-8"] },
];
const pool = {
  name: "workers",
  provider: "cloud",
  requirements,
  limits: { nodes: "5", cpu: "32" },
  // With the default policy, Karpenter swaps large-c for small-b as soon as that type's back-off ends.
  disruption: { consolidationPolicy: "WhenEmpty", consolidateAfter: "0s", budgets: [{ nodes: "100%" }] },
};
await env.startShim(
  { privateNodes: { enabled: true, autoNodes: { dynamic: [pool] } } },
  { BATCH_IDLE_DURATION: "300ms", BATCH_MAX_DURATION: "2s" },
);

const POLL = { interval: 250, timeout: 100_000 };
const machines = () => [...api.resources.keys()].flatMap((path) => /^machines\/(.*)/.exec(path)?.[1] ?? []).sort();

/** The next such call has its effect, and is not answered until `answer` is called. */
function holdCall(method: string, pathPrefix = "machines/") {
  let held: { machine: string; answer: () => void } | undefined;
  api.after = async (call) => {
    if (call.method !== method || !call.path.startsWith(pathPrefix)) return;
    api.after = undefined;
    await new Promise<void>((answer) => (held = { machine: basename(call.path), answer }));
  };
  return until(`a ${method} of ${pathPrefix}`, () => held, { timeoutMs: POLL.timeout });
}

/** The process ID of the OpenTofu that applies or destroys a machine. */
async function findOpenTofu(machine: string): Promise<number> {
  const runners = (await listDescendants(provider.pid)).filter(({ command }) =>
    command.includes(`--stack=tofu-${machine}-`),
  );
  expect(runners).toHaveLength(1);
  const runs = (await listDescendants(runners[0]!.pid)).filter(({ command }) => command.includes("-auto-approve"));
  expect(runs).toHaveLength(1);
  return runs[0]!.pid;
}

describe("a pool on OpenTofu", { sequential: true }, () => {
  it("gives a pod the next type when an apply is killed, and destroys what that had created", async () => {
    // A lab machine joins within a second, and could take the pod before the kill. The next test has that order.
    api.staysOff = true;
    const [{ machine, answer }] = await Promise.all([holdCall("PUT"), env.deploy("workers")]);
    api.staysOff = false;
    expect(machines()).toEqual([machine]);
    process.kill(await findOpenTofu(machine), "SIGKILL");
    answer();
    await expect.poll(() => env.listPodNodes("workers"), POLL).toHaveLength(1);
    expect((await env.listNodes("workers")).map(getInstanceType)).toEqual(["large-c"]);
    await expect.poll(machines, POLL).toEqual(await env.listPodNodes("workers"));
    expect(await env.listEventMessages("workers", "MachineFailed")).toEqual([
      expect.stringContaining("small-b failed (Killed)"),
    ]);
    expect(api.calls.filter(({ path }) => path.startsWith("networks/"))).toHaveLength(1);
  });

  it("moves a pod off a machine that had joined when its apply was killed, and destroys that machine", async () => {
    const workload = { requests: { cpu: "7" }, nodeSelector: { [NODE_POOL_LABEL]: "workers" } };
    const [{ machine, answer }] = await Promise.all([holdCall("PUT"), env.deploy("large", workload)]);
    await expect.poll(() => env.listPodNodes("large"), POLL).toEqual([machine]);
    // Before that, its failure would put its type into back-off.
    const isInitialized = async () =>
      (await tenant.client.list(NodeClaims)).some(
        (each) => each.status?.nodeName === machine && isConditionTrue(each, "Initialized"),
      );
    await until("Karpenter to see the node work", isInitialized);
    process.kill(await findOpenTofu(machine), "SIGKILL");
    answer();
    await expect.poll(() => env.listPodNodes("large"), POLL).toEqual([expect.not.stringContaining(machine)]);
    await expect
      .poll(machines, POLL)
      .toEqual([...(await env.listPodNodes("workers")), ...(await env.listPodNodes("large"))].sort());
  });

  it("takes a quota error for no capacity, and shows its text only on the host", async () => {
    api.before = ({ method }) => (method === "PUT" ? "Quota 'CPUS' exceeded. Limit: 8.0 in region west." : undefined);
    await env.deploy("workers", { replicas: 2, requests: { cpu: "5" } });
    const events = async () => (await env.listEventMessages("workers", "MachineFailed")).join();
    await expect.poll(events, POLL).toContain("large-c failed (NoCapacity)");
    expect([await events(), provider.log()]).toEqual([
      expect.not.stringContaining("CPUS"),
      expect.stringContaining("Quota 'CPUS' exceeded"),
    ]);
  });

  it("leaves nothing when the pods are deleted, although OpenTofu and the provider are killed in the destroy", async () => {
    // By name, because the claims that the quota refuses are destroyed too.
    const [{ machine, answer }] = await Promise.all([
      holdCall("DELETE", `machines/${machines()[0]}`),
      env.deploy("workers", { replicas: 0 }),
      env.deploy("large", { replicas: 0 }),
    ]);
    const openTofu = await findOpenTofu(machine);
    await provider.stop("SIGKILL");
    process.kill(openTofu, "SIGKILL");
    answer();
    provider = await start();
    const left = async () => [
      ...api.resources.keys(),
      ...(await listStackObjects(host)),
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
