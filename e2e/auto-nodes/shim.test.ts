import { readReservations } from "@nodeyard/kube";
import {
  ARCH,
  BUSYBOX_IMAGE,
  findBundle,
  isAlive,
  issueClientCertificate,
  run,
  type RunningService,
} from "@nodeyard/lab";
import {
  BOOT_LOGS_SECRET,
  ConfigMaps,
  Deployments,
  Events,
  MachineClaims,
  MachineClasses,
  NodeClaims,
  NodePools,
  NodeProviders,
  Nodes,
  Pods,
  Secrets,
  VirtualMachines,
} from "@nodeyard/types";
import { afterEach, describe, expect, it } from "vitest";
import { createFolder, runUninstallCheck } from "../support/cli.ts";
import { buildKubeVirtProvider } from "../support/kubevirt.ts";
import { labForFile } from "../support/lab.ts";

const lab = await labForFile();
const [host, tenant, stranger] = await Promise.all([
  lab.addCluster("host"),
  lab.addCluster("tenant"),
  lab.addCluster("stranger", { kind: "api-only" }),
]);
await Promise.all([
  ...["vms", "team"].map((name) => host.addNamespace(name)),
  host.installChartDefinitions("vm-provider"),
]);
const [kubeVirt] = await Promise.all([lab.addKubeVirt(host), lab.addNode(host, "hypervisor")]);

const size = { cpu: 2, memory: "2Gi" };
const types = [
  { name: "plain", resources: size, properties: { tier: "plain" } },
  { name: "rare", resources: size, cost: 1, maxCapacity: 1, properties: { tier: "mixed" } },
  { name: "common", resources: size, cost: 2, properties: { tier: "mixed" } },
];
await host.client.create(
  NodeProviders,
  buildKubeVirtProvider("vms", types, { properties: { "kubernetes.io/arch": ARCH } }),
);
await lab.startService("vm-provider", { kubeconfig: host.kubeconfig });

const pool = (name: string, tier: string, rest = {}) => ({
  name,
  nodeLabels: { pool: name },
  nodeTypeSelector: [{ property: "tier", value: tier }],
  ...rest,
});
const dynamic = [
  pool("limited", "plain", { limits: { nodes: 2 } }),
  pool("mixed", "mixed"),
  pool("plain", "plain"),
  pool("empty", "none"),
];
const launch = (tenantKubeconfig = tenant.kubeconfig, ...flags: string[]) =>
  lab.launchService("karpenter-shim", {
    kubeconfig: host.kubeconfig,
    tenantKubeconfig,
    namespace: "team",
    flags: ["--no-leader-elect", ...flags],
    config: { privateNodes: { autoNodes: [{ provider: "vms", dynamic }] } },
    env: { BATCH_IDLE_DURATION: "300ms" },
  });
async function start(tenantKubeconfig?: string, ...flags: string[]) {
  const service = await launch(tenantKubeconfig, ...flags);
  await service.ready();
  return service;
}
let shim: RunningService = await start();

const WORKLOAD = { namespace: "default", name: "workload" };

/** Each pod needs a node of its own. */
function deploy(poolName: string, replicas: number) {
  const containers = [{ name: "app", image: BUSYBOX_IMAGE, resources: { requests: { cpu: "1500m" } } }];
  const template = {
    metadata: { labels: { app: "a" } },
    spec: { containers, nodeSelector: { pool: poolName }, terminationGracePeriodSeconds: 0 },
  };
  return tenant.client.create(Deployments, {
    metadata: WORKLOAD,
    spec: { replicas, selector: { matchLabels: { app: "a" } }, template },
  });
}
const running = async () =>
  (await tenant.client.list(Pods, { fieldSelector: "status.phase=Running" })).map(({ spec }) => spec?.nodeName);
const claims = () => host.client.list(MachineClaims);
const bridgePid = () => Number([...shim.log().matchAll(/"pid":(\d+),"msg":"Karpenter started"/g)].at(-1)?.[1]);

afterEach(async () => {
  await tenant.client.delete(Deployments, WORKLOAD);
  await expect.poll(() => tenant.client.list(Pods)).toEqual([]);
  const leftovers = async () => {
    const nodeClaims = await tenant.client.list(NodeClaims);
    for (const { metadata } of nodeClaims) await tenant.client.delete(NodeClaims, metadata);
    const ledgers = await host.client.list(ConfigMaps, {
      namespace: "team",
      fieldSelector: "metadata.name=karpenter-shim-team-ledger",
    });
    const lists = [
      claims(),
      host.client.list(Secrets, {
        fieldSelector: `metadata.namespace!=kube-system,metadata.name!=${BOOT_LOGS_SECRET}`,
      }),
      tenant.client.list(Nodes),
      tenant.client.list(Secrets, { namespace: "kube-system" }),
    ];
    const objects = [...nodeClaims, ...(await Promise.all(lists)).flat()];
    return [
      ...objects.map(({ kind, metadata }) => `${kind} ${metadata.name}`),
      ...readReservations(ledgers[0]).keys(),
      ...kubeVirt.running,
    ];
  };
  await expect.poll(leftovers, { interval: 250 }).toEqual([]);
});

describe("karpenter-shim", () => {
  it("says on the MachineClass why a pool cannot launch", async () => {
    const message = async () => (await tenant.client.get(MachineClasses, { name: "empty" }))?.status?.message;
    await expect.poll(message).toBe('No node type of NodeProvider "vms" has tier=none. Its values are mixed, plain.');
  });

  it("holds a pool's limit against a NodePool of the tenant's own that has none", async () => {
    await expect.poll(() => tenant.client.get(NodePools, { name: "limited" })).toBeDefined();
    const { spec } = (await tenant.client.get(NodePools, { name: "limited" }))!;
    const template = { ...spec.template, metadata: { labels: { pool: "own" } } };
    await tenant.client.create(NodePools, { metadata: { name: "own" }, spec: { template } });
    await deploy("own", 6);
    await expect.poll(running).toHaveLength(2);
    await expect
      .poll(async () => JSON.stringify(await tenant.client.list(Events)))
      .toContain("limit on nodes is reached");
    expect([(await claims()).length, kubeVirt.running.length]).toEqual([2, 2]);
  });

  it("holds that limit through a kill in the middle of a burst", async () => {
    await deploy("own", 6);
    await expect.poll(claims, { interval: 5 }).not.toHaveLength(0);
    await shim.stop("SIGKILL");
    shim = await start();
    await expect.poll(running).toHaveLength(2);
    expect([(await claims()).length, kubeVirt.running.length]).toEqual([2, 2]);
  });

  it("takes the next type when the cheapest is refused, and labels each node with its type's properties", async () => {
    await deploy("mixed", 3);
    await expect.poll(running).toHaveLength(3);
    const labels = (await tenant.client.list(Nodes)).map(
      ({ metadata }) => `${metadata.labels?.tier} ${metadata.labels?.["node.kubernetes.io/instance-type"]}`,
    );
    expect(labels.sort()).toEqual(["mixed common", "mixed common", "mixed rare"]);
    expect(JSON.stringify(await tenant.client.list(Events))).not.toContain("mixed has no node type");
    await expect.poll(claims).toHaveLength(3);
  });

  it("takes Karpenter with it when it is killed, and then carries on with the same machines", async () => {
    await deploy("plain", 2);
    await expect.poll(claims, { interval: 5 }).not.toHaveLength(0);
    const [bridge, [first]] = [bridgePid(), await claims()];
    await shim.stop("SIGKILL");
    await expect.poll(() => isAlive(bridge)).toBe(false);
    shim = await start();
    await expect.poll(running).toHaveLength(2);
    expect(await running()).toContain(first!.metadata.name);
    expect(kubeVirt.running).toHaveLength(2);
  });

  it("starts Karpenter again when it crashes", async () => {
    const crashed = bridgePid();
    process.kill(crashed, "SIGKILL");
    await deploy("plain", 1);
    await expect.poll(running).toHaveLength(1);
    expect(bridgePid()).not.toBe(crashed);
  });

  it("collects a machine whose NodeClaim has gone, but not with another cluster's kubeconfig", async () => {
    await deploy("plain", 1);
    await expect.poll(running).toHaveLength(1);
    await shim.stop();
    shim = await launch(stranger.kubeconfig);
    await expect.poll(() => shim.log()).toContain("belong to another cluster");
    expect((await shim.get("/readyz")).status).toBe(503);
    await shim.stop();
    expect(await claims()).toMatchObject([{ status: { phase: "Available" } }]);

    await tenant.client.delete(Deployments, WORKLOAD);
    await expect.poll(() => tenant.client.list(Pods)).toEqual([]);
    const [{ metadata }] = (await tenant.client.list(NodeClaims)) as unknown as [{ metadata: { name: string } }];
    await tenant.client.patch(NodeClaims, metadata, { metadata: { finalizers: null } });
    await tenant.client.delete(NodeClaims, metadata);
    shim = await start();
    await expect.poll(() => kubeVirt.running).toEqual([]);
  });

  it("blocks an uninstall until Karpenter has removed its NodeClaims too", async () => {
    const flags = [
      `--kubeconfig=${host.kubeconfig}`,
      `--tenant-kubeconfig=${tenant.kubeconfig}`,
      "--namespace=team",
      `--config=${createFolder({ config: "{}" })}/config`,
    ];
    const findBlocker = () => runUninstallCheck("karpenter-shim", flags);
    expect(await findBlocker()).toBe("");
    await deploy("plain", 1);
    await expect.poll(running).toHaveLength(1);
    await shim.stop();
    await host.kubectl(["annotate", "machineclaims", "--all", "--all-namespaces", "nodeyard.dev/skip-drain=true"]);
    await host.kubectl(["delete", "machineclaims", "--all", "--all-namespaces"]);
    expect(await findBlocker()).toContain("has yet to remove its NodeClaims");
    shim = await start();
  });

  it("does not work under another claimNamespace while it has machines", async () => {
    await deploy("plain", 1);
    await expect.poll(running).toHaveLength(1);
    await shim.stop();
    const moved = [
      `--kubeconfig=${host.kubeconfig}`,
      `--tenant-kubeconfig=${tenant.kubeconfig}`,
      "--namespace=team",
      `--config=${createFolder({ config: "claimNamespace: vms" })}/config`,
    ];
    const cause = "has machines in team. Set it back";
    const ownFlags = ["--no-leader-elect", `--health-port=${await lab.port()}`];
    await expect(run(process.execPath, [findBundle("karpenter-shim"), ...moved, ...ownFlags])).rejects.toThrow(cause);
    expect(await runUninstallCheck("karpenter-shim", moved)).toContain(cause);
    shim = await start();
  });

  it("keeps trying when it leads and cannot read its ledger", async () => {
    const kubeconfig = host.writeKubeconfig({ token: "expired" });
    await shim.stop();
    const refused = await lab.launchService("karpenter-shim", {
      kubeconfig,
      tenantKubeconfig: tenant.kubeconfig,
      flags: ["--no-leader-elect"],
    });
    await expect.poll(() => refused.log()).toMatch(/cannot read the ledger, retrying|stopped by an error/);
    expect(await refused.stop()).toBe(0);
    shim = await start();
  });

  it("leads itself and Karpenter to the tenant's Service when the kubeconfig says localhost", async () => {
    const credentials = await issueClientCertificate(tenant.authority, "admin", "system:masters");
    await shim.stop();
    shim = await start(
      tenant.writeKubeconfig(credentials, await lab.port()),
      `--tenant-service=https://127.0.0.1:${tenant.port}`,
    );
    await deploy("plain", 1);
    await expect.poll(running).toHaveLength(1);
  });

  it("gives up a machine that fails at once, and tells the tenant why but not where", async () => {
    await deploy("plain", 1);
    await expect.poll(running).toHaveLength(1);
    const [name] = (await running()) as [string];
    await host.client.delete(VirtualMachines, { namespace: "vms", name });
    await expect.poll(() => tenant.client.get(Nodes, { name })).toBeUndefined();
    const events = await tenant.client.list(Events, { fieldSelector: "reason=MachineFailed" });
    expect(events.map(({ message }) => message)).toEqual([
      "The machine of type plain failed (MachineLost). Karpenter will claim another.",
    ]);
  });
});
