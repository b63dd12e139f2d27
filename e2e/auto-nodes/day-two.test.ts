import { AutoNodesEnvironment, KUBERNETES } from "@nodeyard/lab";
import { findCondition, isConditionTrue, namespaced, Nodes, type NodeStatus } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import {
  countCreatedNodeClaims,
  getInstanceType,
  getNames,
  GPU,
  gpu,
  listNodeClaims,
  poolsConfig,
  SLOWLY,
  small,
} from "../support/auto-nodes.ts";
import { labForFile } from "../support/lab.ts";

const env = await AutoNodesEnvironment.start(await labForFile(), {
  // Simulated kubelets report every 10 s.
  controllerManagerFlags: { "node-monitor-grace-period": "25s" },
});
const { tenant, cloud } = env;
const oneGpu = [{ ...gpu, maxCapacity: 1 }];
const large = { name: "large", resources: { cpu: 8, memory: "16Gi" } };
await Promise.all([
  ...["rolls", "sized", "full", "fixed", "kept", "stuck", "guarded", "forced", "sick"].map((name) =>
    env.applyProvider(name, [small]),
  ),
  env.applyProvider("lone", oneGpu),
  env.applyProvider("swapped", [{ ...small, maxCapacity: 9 }]),
  env.applyProvider("shrinks", [small, large]),
]);
const startupTaints = [{ key: "example.org/cold", effect: "NoSchedule" }];
const pools = {
  rolls: {},
  sized: {},
  lone: { deleteFirst: true },
  swapped: { deleteFirst: true, limits: { nodes: 1 } },
  full: { limits: { nodes: 2 } },
  fixed: { quantity: 1, deleteFirst: true },
  stuck: { quantity: 1 },
  kept: { disruption: { consolidateAfter: "Never", budgets: [{ nodes: 0 }] } },
  guarded: { expireAfter: "20s" },
  forced: { expireAfter: "20s", terminationGracePeriod: "5s" },
  shrinks: { disruption: { consolidateAfter: "0s" } },
  sick: {},
  warm: { provider: "sick", startupTaints },
};
const settings = { repair: { after: "5s" }, join: { upgradeDelay: "2s" } };
await env.startShim(poolsConfig(pools, settings));

const Budgets = namespaced("policy/v1", "PodDisruptionBudget");
const protect = (app: string) =>
  tenant.client.create(Budgets, {
    metadata: { namespace: "default", name: app },
    spec: { maxUnavailable: 0, selector: { matchLabels: { app } } },
  });
const listDriftReasons = async (pool: string) =>
  (await listNodeClaims(env, pool)).map((claim) => findCondition(claim, "Drifted")?.reason);
const replaceable = async (pool: string) =>
  (await env.getClassStatus(pool))?.conditions?.find(({ type }) => type === "Replaceable");

/** Deploys, and resolves with the nodes once the pods run. */
async function deployAndWait(check: typeof expect, pool: string, workload: Parameters<typeof env.deploy>[1] = {}) {
  await env.deploy(pool, workload);
  await check.poll(() => env.listPodNodes(pool), SLOWLY).toHaveLength(workload.replicas ?? 1);
  return env.listPodNodes(pool);
}

async function expectReplaced(check: typeof expect, pool: string, old: string[]) {
  const isNew = (names: string[]) => names.length === old.length && names.every((name) => !old.includes(name));
  await check.poll(() => env.listPodNodes(pool), SLOWLY).toSatisfy(isNew);
  await check.poll(async () => getNames(await env.listClaims(pool)), SLOWLY).toSatisfy(isNew);
}

describe("day two", { concurrent: true, timeout: 300_000 }, () => {
  it("replaces a node when its template changes, once, and the new one comes first", async ({ expect }) => {
    const old = await deployAndWait(expect, "rolls");
    const listPoolSizes = env.watchPoolSizes("rolls");
    await env.applyProvider("rolls", [small], "second");
    await expectReplaced(expect, "rolls", old);
    await expect.poll(() => listDriftReasons("rolls")).toEqual([undefined]);
    expect(listPoolSizes()).toEqual([1]);
  });

  it("replaces a node when its type changes size", async ({ expect }) => {
    const old = await deployAndWait(expect, "sized");
    await env.applyProvider("sized", [{ name: "small", resources: { cpu: 3, memory: "2Gi" } }]);
    await expectReplaced(expect, "sized", old);
    await expect.poll(() => env.listNodes("sized")).toMatchObject([{ status: { capacity: { cpu: "3" } } }]);
  });

  it("upgrades the only GPU machine by deleting it first", async ({ expect }) => {
    const old = await deployAndWait(expect, "lone", { requests: { [GPU]: 1 } });
    await env.applyProvider("lone", oneGpu, "second");
    await expectReplaced(expect, "lone", old);
    expect(env.listRequestedClaims("lone")).toHaveLength(2);
  });

  it("moves a full pool to another counted type by deleting first", async ({ expect }) => {
    const old = await deployAndWait(expect, "swapped");
    await env.applyProvider("swapped", [{ ...large, maxCapacity: 9 }]);
    await expectReplaced(expect, "swapped", old);
  });

  it("deletes a static pool's node before its replacement, under deleteFirst", async ({ expect }) => {
    await expect.poll(() => env.listNodes("fixed")).toHaveLength(1);
    const old = await deployAndWait(expect, "fixed");
    const listPoolSizes = env.watchPoolSizes("fixed");
    await env.applyProvider("fixed", [small], "second");
    await expectReplaced(expect, "fixed", old);
    expect(listPoolSizes()).toEqual([0]);
  });

  it.for([
    ["full", 2],
    ["stuck", 1],
  ] as const)(
    "says that the pool %s has no capacity for a replacement, and claims none",
    async ([pool, replicas], { expect }) => {
      await deployAndWait(expect, pool, { replicas });
      await env.applyProvider(pool, [small], "second");
      await expect
        .poll(() => replaceable(pool), SLOWLY)
        .toMatchObject({
          status: "False",
          message: expect.stringMatching(/limit on nodes is reached.*set deleteFirst/),
        });
      await expect
        .poll(async () => (await env.listEventMessages(pool, "DisruptionBlocked")).length, SLOWLY)
        .toBeGreaterThan(0);
      await expect.poll(() => listDriftReasons(pool), SLOWLY).toEqual(Array(replicas).fill("TemplateChanged"));
    },
  );

  it("expires a node, within its PodDisruptionBudget unless the pool has a grace period", async ({ expect }) => {
    await Promise.all([protect("guarded"), protect("forced")]);
    const [[guarded], [forced]] = await Promise.all([
      deployAndWait(expect, "guarded"),
      deployAndWait(expect, "forced"),
    ]);
    await expect.poll(() => cloud.machines.has(forced!), SLOWLY).toBe(false);
    await expect
      .poll(async () => (await env.listEventMessages(guarded!, "FailedDraining")).length, SLOWLY)
      .toBeGreaterThan(0);
    expect(await env.listPodNodes("guarded")).toEqual([guarded]);
    await Promise.all(["guarded", "forced"].map((name) => env.deploy(name, { replicas: 0 })));
    await expect.poll(() => cloud.machines.has(guarded!), SLOWLY).toBe(false);
  });

  it("consolidates onto a cheaper type", async ({ expect }) => {
    await deployAndWait(expect, "shrinks", { replicas: 4, requests: { cpu: 1 } });
    expect((await env.listNodes("shrinks")).map(getInstanceType)).toContain("large");
    await env.deploy("shrinks", { requests: { cpu: 1 } });
    await expect.poll(async () => (await env.listNodes("shrinks")).map(getInstanceType), SLOWLY).toEqual(["small"]);
    expect(await env.listEventMessages("shrinks", "InsufficientCapacityError")).toEqual([]);
    expect(await env.listNodes("shrinks")).toMatchObject([
      { metadata: { labels: { "karpenter.sh/capacity-type": "on-demand" } } },
    ]);
  });

  it("leaves a node that has never worked to initTimeout, though repair.after is shorter", async ({ expect }) => {
    const holds = async () =>
      (await env.listNodes("warm")).map(({ metadata }) => metadata.annotations?.["karpenter.sh/do-not-repair"]);
    await env.deploy("warm");
    await expect.poll(holds).toEqual(["true"]);
    const [node] = await env.listNodes("warm");
    await tenant.client.patch(Nodes, node!.metadata, { spec: { taints: [] } });
    await expect.poll(holds).toEqual([undefined]);
  });

  it("repairs a node that has stopped answering", async ({ expect }) => {
    const [old] = await deployAndWait(expect, "sick");
    await expect.poll(async () => isConditionTrue((await listNodeClaims(env, "sick"))[0]!, "Initialized")).toBe(true);
    await cloud.switchOff(old!);
    await expect
      .poll(async () => getNames(await env.listNodes("sick")), SLOWLY)
      .toContainEqual(expect.not.stringContaining(old!));
    await expect.poll(() => env.listPodNodes("sick"), SLOWLY).toContainEqual(expect.not.stringContaining(old!));
  });
});

describe("afterwards", { timeout: 300_000 }, () => {
  it("a blocked pool has created no NodeClaim that must fail, and is upgraded once deleteFirst is set", async () => {
    expect([countCreatedNodeClaims(env, "full"), countCreatedNodeClaims(env, "stuck")]).toEqual([2, 1]);
    const old = await env.listPodNodes("full");
    await env.startShim(
      poolsConfig({ ...pools, full: { ...pools.full, deleteFirst: true }, rolls: pools.kept }, settings),
    );
    await expectReplaced(expect, "full", old);
    expect(env.listRequestedClaims("full")).toHaveLength(4);
  });

  it("nodes get the oldest server's version, and drift only when that has risen", async () => {
    const revision = async () => (await env.getClassStatus("kept"))?.revision;
    const [before, metadata] = [
      await revision(),
      { name: "server", labels: { "node-role.kubernetes.io/control-plane": "" } },
    ];
    const at = (kubeletVersion: string) => ({ nodeInfo: { kubeletVersion } as NodeStatus["nodeInfo"] });
    await tenant.client.create(Nodes, { metadata, spec: { unschedulable: true }, status: at("v1.33.5") });
    await expect.poll(revision).not.toBe(before);
    await expect.poll(() => listDriftReasons("rolls")).toEqual(["KubernetesVersionChanged"]);

    // A simulated kubelet reports the lab's version whatever it was told, like one from a prepared image.
    const [name] = await deployAndWait(expect, "kept");
    expect(cloud.machines.get(name!)?.join.script).toContain("/release/v1.33.5/");
    // Karpenter may claim a second one, when it plans another pool's replacement while this pod is pending.
    const listOwnDrift = async () =>
      (await listNodeClaims(env, "kept"))
        .filter(({ status }) => status?.providerID?.endsWith(`/${name}`))
        .map((claim) => findCondition(claim, "Drifted")?.reason);
    expect(await listOwnDrift()).toEqual([undefined]);
    await tenant.client.patch(Nodes, { name: name! }, { status: at("v1.33.5") }, { subresource: "status" });

    await tenant.client.patch(Nodes, metadata, { status: at(`v${KUBERNETES.version}`) }, { subresource: "status" });
    await expect.poll(listOwnDrift).toEqual(["KubernetesVersionChanged"]);
    await expect
      .poll(async () => (await env.listEventMessages("kept", "DisruptionBlocked")).join())
      .toContain("blocking budget");
    await expect.poll(() => listDriftReasons("rolls")).toEqual([undefined]);
  });
});
