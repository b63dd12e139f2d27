import { AutoNodesEnvironment, BUSYBOX_IMAGE, SMALL } from "@nodeyard/lab";
import {
  ConfigMaps,
  isConditionTrue,
  MachineClasses,
  namespaced,
  NodeLabel,
  NodePools,
  NodeProviders,
} from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import {
  countCreatedNodeClaims,
  getInstanceType,
  getNames,
  GPU,
  gpu,
  listNodeClaims,
  poolsConfig,
  small,
} from "../support/auto-nodes.ts";
import { labForFile } from "../support/lab.ts";

const env = await AutoNodesEnvironment.start(await labForFile());
const { host, tenant, cloud } = env;
const large = { name: "large", resources: { cpu: 8, memory: "16Gi" } };
const t4 = { accelerator: "t4" };
const PROVIDER = "vcluster.loft.sh/node-provider";
await Promise.all([
  env.applyProvider("plain", [small, large]),
  env.applyProvider("zones", [{ ...small, properties: { zone: "a, b, c, d", region: "*", "instance-type": "n2" } }]),
  env.applyProvider("mixed", [
    gpu,
    large,
    { ...small, maxCapacity: 1 },
    { name: "costly", resources: SMALL, cost: 50 },
  ]),
  env.applyProvider("tight", [small, large]),
  env.applyProvider("scarce", [{ ...small, maxCapacity: 1 }]),
  env.applyProvider("huge", [{ name: "small", resources: { ...SMALL, "hugepages-2Mi": "512Mi" } }]),
  env.applyProvider(
    "short",
    [2, 4].map((count) => ({ name: `gpu-${count}`, cost: count, resources: { ...SMALL, [GPU]: count } })),
  ),
  env.applyProvider("daemons", [
    small,
    large,
    { name: "gpu", resources: { ...large.resources, [GPU]: 2 }, properties: t4 },
  ]),
]);
const selector = [
  { property: "zone", operator: "NotIn", values: ["d"] },
  { property: "region", value: "north" },
];
const onlySmall = {
  provider: "plain",
  nodeTypeSelector: [{ property: "vcluster.com/node-type", value: "plain.small" }],
};
const batch = { key: "batch", value: "true", effect: "NoSchedule" };
const pools = {
  burst: { ...onlySmall, limits: { nodes: 6 } },
  zones: { nodeTypeSelector: selector, properties: { project: "p-1" } },
  cpu: { ...onlySmall, limits: { cpu: 5 }, properties: { "vcluster.com/user-data": "packages: [nfs-common]" } },
  mixed: {},
  gpus: { provider: "mixed", limits: { [GPU]: 1 } },
  tight: {},
  daemons: {},
  huge: {},
  short: {},
  light: { ...onlySmall, nodeLabels: { tier: "any" }, taints: [batch], weight: 1 },
  heavy: { ...onlySmall, nodeLabels: { tier: "any", project: "own" }, taints: [batch], weight: 50 },
  base: { ...onlySmall, quantity: 2 },
  scarce: { quantity: 2 },
};
await env.startShim(poolsConfig(pools));

describe.concurrent("pools", () => {
  it("give 50 pods at once exactly the 6 nodes of their limit", async ({ expect }) => {
    await env.deploy("burst", { replicas: 50 });
    await expect.poll(() => env.listPodNodes("burst")).toHaveLength(6);
    expect(env.listRequestedClaims("burst")).toHaveLength(6);
  });

  it("stop below a limit that is no multiple of the type's size", async ({ expect }) => {
    await env.deploy("cpu", { replicas: 4 });
    await expect.poll(() => env.listPodNodes("cpu")).toHaveLength(2);
    expect(env.listRequestedClaims("cpu")).toHaveLength(2);
  });

  it("spread pods over the zones that a type lists and the pool allows", async ({ expect }) => {
    const spread = { topologyKey: NodeLabel.zone, maxSkew: 1, minDomains: 3, whenUnsatisfiable: "DoNotSchedule" };
    await env.deploy("zones", {
      replicas: 3,
      requests: { cpu: "100m" },
      nodeSelector: { "instance-type": "n2" },
      topologySpreadConstraints: [{ ...spread, labelSelector: { matchLabels: { app: "zones" } } }],
    });
    await expect.poll(() => env.listPodNodes("zones")).toHaveLength(3);
    const labels = (await env.listNodes("zones")).map(({ metadata }) => metadata.labels!);
    const keys = ["zone", NodeLabel.zone, NodeLabel.region, NodeLabel.instanceType, "project"];
    expect(labels.map((each) => keys.map((key) => each[key]).join(" ")).sort()).toEqual(
      ["a", "b", "c"].map((zone) => `${zone} ${zone} north small p-1`),
    );
    expect(env.listRequestedClaims("zones").map(({ spec }) => spec.properties)).toEqual(
      expect.arrayContaining(["a", "b", "c"].map((zone) => ({ zone, region: "north", project: "p-1" }))),
    );
  });

  it("take the cheapest type that is left, counted or not, and no GPU unasked", async ({ expect }) => {
    await env.deploy("mixed");
    await expect.poll(() => env.listPodNodes("mixed")).toHaveLength(1);
    await env.deploy("mixed", { replicas: 2 });
    await expect.poll(() => env.listPodNodes("mixed")).toHaveLength(2);
    expect(env.listRequestedClaims("mixed").map(({ spec }) => spec.typeRef)).toEqual(["small", "costly"]);
  });

  it("run a GPU pod, and hold a limit on GPUs against a NodePool that has none", async ({ expect }) => {
    await expect.poll(() => tenant.client.get(NodePools, { name: "gpus" })).toBeDefined();
    const { template } = (await tenant.client.get(NodePools, { name: "gpus" }))!.spec;
    const [labels, taints] = [{ note: "tenants-label" }, [{ key: "tenants-taint", effect: "PreferNoSchedule" }]];
    const own = { metadata: { labels }, spec: { ...template.spec, taints } };
    await tenant.client.create(NodePools, { metadata: { name: "own" }, spec: { template: own } });
    await env.deploy("own", { replicas: 3, requests: { [GPU]: 1 } });
    await expect.poll(() => env.listPodNodes("own")).toHaveLength(1);
    await expect
      .poll(async () => (await env.listEventMessages("own", "InsufficientCapacityError")).join())
      .toContain(`limit on ${GPU}`);
    expect([(await env.listNodes("own")).map(getInstanceType), env.listRequestedClaims("gpus").length]).toEqual([
      ["gpu"],
      1,
    ]);

    // What the tenant wrote is on the Node, and in nothing that the host or the machine reads.
    const [node] = await env.listNodes("own");
    expect(node).toMatchObject({ metadata: { labels }, spec: { taints } });
    const { claim, join } = cloud.machines.get(node!.metadata.name)!;
    expect(JSON.stringify([claim, join])).not.toContain("tenants-");
  });

  it("learn what a type really has, so that a pod which almost fits costs one machine", async ({ expect }) => {
    cloud.behaviours.set("tight", ({ spec }) =>
      spec.typeRef === "small" ? { resources: { cpu: 2, memory: "1700Mi" } } : {},
    );
    await env.deploy("tight", { requests: { memory: "1750Mi" } });
    await expect.poll(() => env.listPodNodes("tight")).toHaveLength(1);
    expect(env.listRequestedClaims("tight").map(({ spec }) => spec.typeRef)).toEqual(["small", "large"]);
    const stored = await host.client.get(ConfigMaps, { namespace: "team", name: "karpenter-shim-team-allocatable" });
    expect(Object.values(stored!.data!).join()).toContain('"memory":"1600Mi"');
  });

  it("learn that a type has fewer devices than it declares", async ({ expect }) => {
    cloud.behaviours.set("short", ({ spec }) =>
      spec.typeRef === "gpu-2" ? { resources: { ...SMALL, [GPU]: 1 } } : {},
    );
    await env.deploy("short", { requests: { [GPU]: 2 } });
    await expect.poll(() => env.listPodNodes("short")).toHaveLength(1);
    expect(env.listRequestedClaims("short").map(({ spec }) => spec.typeRef)).toEqual(["gpu-2", "gpu-4"]);
  });

  it("take huge pages off the memory once, also after a node has reported", async ({ expect }) => {
    for (const replicas of [1, 2]) {
      await env.deploy("huge", { replicas, requests: { memory: "1300Mi" } });
      await expect.poll(() => env.listPodNodes("huge")).toHaveLength(replicas);
    }
    expect(env.listRequestedClaims("huge")).toHaveLength(2);
  });

  it("give a plain pod that selects its provider the small type, beside a DaemonSet for GPU nodes", async ({
    expect,
  }) => {
    const labels = { app: "gpu-agent" };
    const containers = [{ name: "agent", image: BUSYBOX_IMAGE, resources: { limits: { cpu: "2", [GPU]: "1" } } }];
    await tenant.client.create(namespaced("apps/v1", "DaemonSet"), {
      metadata: { namespace: "default", name: "gpu-agent" },
      spec: {
        selector: { matchLabels: labels },
        template: { metadata: { labels }, spec: { containers, nodeSelector: t4 } },
      },
    });
    await env.deploy("daemons", { nodeSelector: { [PROVIDER]: "daemons" } });
    await expect.poll(() => env.listPodNodes("daemons")).toHaveLength(1);
    expect(env.listRequestedClaims("daemons").map(({ spec }) => spec.typeRef)).toEqual(["small"]);
    expect(countCreatedNodeClaims(env, "daemons")).toBe(1);
    await expect
      .poll(async () => isConditionTrue((await listNodeClaims(env, "daemons"))[0]!, "Initialized"))
      .toBe(true);
  });

  it("give their nodes labels and taints, and are tried by weight", async ({ expect }) => {
    await expect
      .poll(async () => (await tenant.client.get(NodePools, { name: "heavy" }))?.status?.conditions)
      .toContainEqual(expect.objectContaining({ type: "Ready", status: "True" }));
    await env.deploy("weights", { nodeSelector: { tier: "any" }, tolerations: [batch] });
    await expect.poll(() => env.listPodNodes("weights")).toHaveLength(1);
    expect(await env.listNodes("heavy")).toMatchObject([
      { metadata: { labels: { project: "own" } }, spec: { taints: [batch] } },
    ]);
  });

  it("keep a static quantity, and wait quietly for capacity that is missing", async ({ expect }) => {
    await expect.poll(() => env.listNodes("base")).toHaveLength(2);
    await expect
      .poll(() => env.getClassStatus("scarce"))
      .toMatchObject({
        phase: "Pending",
        message: "Waiting for capacity for 1 more of the static nodes (small: MaxCapacityReached).",
      });
    await expect.poll(() => env.listNodes("scarce")).toHaveLength(1);
    await env.applyProvider("scarce", [{ ...small, maxCapacity: 2 }]);
    await expect.poll(() => env.listNodes("scarce")).toHaveLength(2);
    expect(countCreatedNodeClaims(env, "scarce")).toBeGreaterThan(1);
    expect(countCreatedNodeClaims(env, "scarce")).toBeLessThan(8);
  });
});

describe("a pool", () => {
  it("has its user data merged into each machine's", () => {
    const [claim] = env.listRequestedClaims("cpu");
    expect(cloud.machines.get(claim!.metadata.name)?.join.userdata).toContain("packages:\n- nfs-common\n");
  });

  it("is put back when the tenant edits it", async () => {
    const spec = async (name: string) => (await tenant.client.get(NodePools, { name }))?.spec;
    await tenant.client.patch(NodePools, { name: "burst" }, { spec: { limits: { nodes: 50 } } });
    await tenant.client.patch(NodePools, { name: "base" }, { spec: { replicas: 5 } });
    await expect.poll(() => spec("burst")).toMatchObject({ limits: { nodes: "6" } });
    await expect.poll(() => spec("base")).toMatchObject({ replicas: 2 });
    expect([env.listRequestedClaims("burst").length, env.listRequestedClaims("base").length]).toEqual([6, 2]);
  });

  it("keeps its nodes when auto nodes are switched off", async () => {
    const before = getNames(await env.listClaims("zones"));
    await env.startShim({ privateNodes: { autoNodes: { enabled: false } } });
    await expect.poll(() => env.getClassStatus("zones")).toMatchObject({ reason: "NotConfigured" });
    expect(await tenant.client.get(NodePools, { name: "zones" })).toBeDefined();
    expect(getNames((await env.listClaims("zones")).filter(({ metadata }) => !metadata.deletionTimestamp))).toEqual(
      before,
    );
  });

  it("follows edits, and is drained when it is removed", async () => {
    const { zones: _zones, gpus: _gpus, ...kept } = pools;
    const untouched = getNames(await env.listClaims("mixed"));
    await env.startShim(
      poolsConfig(
        { ...kept, burst: { ...pools.burst, limits: { nodes: 7 } }, base: { ...pools.base, quantity: 3 } },
        { drain: { replacementWait: "1s" } },
      ),
    );
    await expect.poll(() => env.listPodNodes("burst")).toHaveLength(7);
    await expect.poll(() => env.listNodes("base")).toHaveLength(3);
    for (const name of ["zones", "gpus"]) {
      await expect.poll(() => tenant.client.get(MachineClasses, { name })).toBeUndefined();
      expect([await env.listClaims(name), await tenant.client.get(NodePools, { name })]).toEqual([[], undefined]);
    }
    expect([env.listRequestedClaims("burst").length, getNames(await env.listClaims("mixed"))]).toEqual([7, untouched]);
  });
});

it("refuses a NodeProvider of the kind metal3 by name", async () => {
  const creation = host.client.create(NodeProviders, {
    metadata: { name: "other" },
    spec: { metal3: { nodeTypes: [] } },
  });
  await expect(creation).rejects.toThrow(/metal3 is not supported.*clusterAPI/);
});
