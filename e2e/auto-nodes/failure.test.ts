import { AutoNodesEnvironment, SMALL, until } from "@nodeyard/lab";
import {
  ConfigMaps,
  findCondition,
  formatTimestamp,
  isConditionTrue,
  MachineClaims,
  namespaced,
  NodeClaims,
  NodePools,
  NodeProviders,
  readSecretText,
  Secrets,
} from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import {
  getInstanceType,
  getNames,
  GPU,
  gpu,
  listNodeClaims,
  poolsConfig,
  readAllEvents,
  small,
} from "../support/auto-nodes.ts";
import { labForFile } from "../support/lab.ts";

const lab = await labForFile();
const env = await AutoNodesEnvironment.start(lab);
const { host, tenant, cloud } = env;
const pair = [{ name: "cheap", resources: SMALL, cost: 1 }, small];
await Promise.all([
  ...["refused", "dies", "mute"].map((name) => env.applyProvider(name, pair)),
  ...["first", "second", "slow", "lost", "quota"].map((name) => env.applyProvider(name, [small])),
  env.applyProvider("zonal", [{ ...small, properties: { zone: "a,b" } }]),
  env.applyProvider("bare", [gpu]),
  env.applyProvider("driverless", [{ ...gpu, name: "cheap", cost: 1 }, gpu]),
]);
// No install serves this one, so nothing ever answers its claims.
const silent = await host.client.create(NodeProviders, {
  metadata: { name: "silent" },
  spec: { ssh: { nodeTypes: [] } },
});
await host.client.update(NodeProviders, { ...silent, status: { nodeTypes: [small] } }, { subresource: "status" });

const isCheap = ({ spec }: { spec: { typeRef: string } }) => spec.typeRef === "cheap";
cloud.behaviours
  .set("refused", (claim) => ({ refuses: isCheap(claim) }))
  .set("zonal", ({ spec }) => ({ refuses: spec.properties?.zone === "a" }))
  .set("first", () => ({ refuses: true }))
  .set("dies", (claim) => ({ staysOff: isCheap(claim) }))
  .set("mute", (claim) => ({ staysOff: isCheap(claim) }))
  .set("driverless", (claim) => (isCheap(claim) ? { resources: SMALL } : {}))
  .set("bare", () => ({ resources: SMALL }))
  .set("slow", () => ({ staysOff: true }));
const config = poolsConfig({
  refused: {},
  zonal: {},
  first: { weight: 10, nodeLabels: { job: "either" } },
  second: { nodeLabels: { job: "either" } },
  dies: { limits: { nodes: 1 } },
  mute: { joinTimeout: "15s" },
  driverless: { initTimeout: "10s" },
  bare: { quantity: 1, initTimeout: "10s" },
  slow: { joinTimeout: "1h" },
  silent: {},
  lost: {},
  quota: {},
});
await env.startShim(config);

const listRequestedTypes = (pool: string) => env.listRequestedClaims(pool).map(({ spec }) => spec.typeRef);
const waitForMachine = (pool: string) =>
  until(
    "a machine",
    async () =>
      (await listNodeClaims(env, pool))[0]?.status?.providerID &&
      [...cloud.machines.values()].find(({ claim }) => claim.spec.pool === pool),
  );

describe.concurrent("a machine that", () => {
  it("is refused is followed by the next type within the same NodeClaim, and its type is in back-off", async ({
    expect,
  }) => {
    await env.deploy("refused");
    await expect.poll(() => env.listPodNodes("refused")).toHaveLength(1);
    await env.deploy("refused", { replicas: 2 });
    await expect.poll(() => env.listPodNodes("refused")).toHaveLength(2);
    expect(listRequestedTypes("refused")).toEqual(["cheap", "small", "small"]);
    expect(await env.listEventMessages("refused", "MachineRefused")).toEqual([
      "The provider refused a machine of type cheap (OutOfStock).",
    ]);
    expect(await env.listEventMessages("refused", "InsufficientCapacityError")).toEqual([]);
    await expect.poll(() => env.listClaims("refused")).toHaveLength(2);
  });

  it("is refused in one zone is launched in another", async ({ expect }) => {
    await env.deploy("zonal");
    await expect.poll(() => env.listNodes("zonal")).toMatchObject([{ metadata: { labels: { zone: "b" } } }]);
  });

  it("a pod needs comes from the next pool when no type of its own is available", async ({ expect }) => {
    // Karpenter passes over a NodePool until it has marked it Ready.
    await expect
      .poll(async () => isConditionTrue((await tenant.client.get(NodePools, { name: "first" }))!, "Ready"))
      .toBe(true);
    await env.deploy("either", { nodeSelector: { job: "either" } });
    await expect.poll(() => env.listPodNodes("either")).toHaveLength(1);
    expect([listRequestedTypes("first"), listRequestedTypes("second")]).toEqual([["small"], ["small"]]);
  });

  it("fails while it starts is replaced by another type, also in a pool at its limit", async ({ expect }) => {
    await env.deploy("dies");
    cloud.fail((await waitForMachine("dies")).claim.metadata.name, "SubnetFull");
    await expect.poll(async () => (await env.listNodes("dies")).map(getInstanceType)).toEqual(["small"]);
    expect(await env.listEventMessages("dies", "MachineFailed")).toEqual([
      "The machine of type cheap failed (SubnetFull). Karpenter will claim another.",
    ]);
  });

  it("never joins is removed after joinTimeout, with its token", async ({ expect }) => {
    await env.deploy("mute");
    const { name } = (await waitForMachine("mute")).claim.metadata;
    const tokens = () => tenant.client.list(Secrets, { labelSelector: `nodeyard.dev/claim=${name}` });
    expect(await tokens()).toHaveLength(1);
    await expect.poll(() => env.listPodNodes("mute")).toHaveLength(1);
    await expect.poll(tokens).toEqual([]);
    expect([listRequestedTypes("mute"), cloud.machines.has(name)]).toEqual([["cheap", "small"], false]);
    expect(await env.listEventMessages("mute", "JoinTimeout")).toEqual([
      expect.stringContaining("cheap did not join within 15s"),
    ]);
  });

  it("never shows its GPU is removed after initTimeout", async ({ expect }) => {
    await env.deploy("driverless", { requests: { [GPU]: 1 } });
    await expect.poll(() => env.listPodNodes("driverless")).toHaveLength(1);
    await expect.poll(async () => (await env.listNodes("driverless")).map(getInstanceType)).toEqual(["gpu"]);
    expect(await env.listEventMessages("driverless", "InitTimeout")).toEqual([
      expect.stringContaining("has not advertised nvidia.com/gpu within 10s. It lacks the driver or the device plugin"),
    ]);
  });

  it("never shows a GPU that no pod has asked for is reported, and stays", async ({ expect }) => {
    await expect
      .poll(() => env.listEventMessages("bare", "DeviceMissing"))
      .toEqual([expect.stringContaining("lacks the driver")]);
    expect([listRequestedTypes("bare"), (await env.listNodes("bare")).length]).toEqual([["gpu"], 1]);
  });

  it("is slow outlasts Karpenter's own 15 minutes under a longer joinTimeout", async ({ expect }) => {
    await env.deploy("slow");
    const { name } = (await waitForMachine("slow")).claim.metadata;
    const [stored] = await tenant.client.list(Secrets, { labelSelector: `nodeyard.dev/claim=${name}` });
    expect((Date.parse(readSecretText(stored!, "expiration")!) - Date.now()) / 60_000).toBeCloseTo(64.5, -0.5);
    const karpentersDeadline = Date.now() + 8000;
    const lastTransitionTime = formatTimestamp(new Date(karpentersDeadline - 15 * 60_000));
    await until("an aged claim", async () => {
      const [claim] = await listNodeClaims(env, "slow");
      Object.assign(findCondition(claim!, "Registered")!, { lastTransitionTime });
      return tenant.client.update(NodeClaims, claim!, { subresource: "status" });
    });
    await until("Karpenter's deadline to be well past", () => Date.now() > karpentersDeadline + 4000);
    await cloud.switchOn(name);
    await expect.poll(() => env.listPodNodes("slow")).toEqual([name]);
    const [token] = /(?<=token: "?)\w{6}\.\w{16}/.exec(cloud.machines.get(name)!.join.userdata)!;
    expect(env.shim!.log() + (await readAllEvents(env))).not.toContain(token.split(".")[1]);
  });

  it("gets no answer from its provider blocks nothing", async ({ expect }) => {
    await env.deploy("silent");
    await expect
      .poll(() => listNodeClaims(env, "silent"))
      .toMatchObject([{ status: { providerID: expect.stringMatching(/^nodeyard:/) } }]);
    expect((await env.listClaims("silent"))[0]?.status).toBeUndefined();
  });

  it("loses its claim and finalizer is destroyed, and its node goes", async ({ expect }) => {
    await env.deploy("lost");
    await expect.poll(() => env.listPodNodes("lost")).toHaveLength(1);
    const [{ metadata }] = (await env.listClaims("lost")) as unknown as [{ metadata: { name: string } }];
    await host.client.patch(MachineClaims, metadata, { metadata: { finalizers: null } });
    await host.client.delete(MachineClaims, metadata);
    await expect.poll(() => cloud.machines.has(metadata.name)).toBe(false);
    await expect
      .poll(async () => getNames(await env.listNodes("lost")))
      .toEqual([expect.not.stringContaining(metadata.name)]);
  });
});

describe("the shim", () => {
  it("takes a ResourceQuota's refusal for no capacity, and leaves nothing behind", async () => {
    const ResourceQuotas = namespaced("v1", "ResourceQuota");
    const metadata = { namespace: "team", name: "machines" };
    await host.client.create(ResourceQuotas, { metadata, spec: { hard: { "count/machineclaims.nodeyard.dev": "0" } } });
    await env.deploy("quota");
    await expect
      .poll(async () => (await env.listEventMessages("quota", "InsufficientCapacityError")).join())
      .toContain("small: QuotaExceeded");
    const ledger = await host.client.get(ConfigMaps, { namespace: "team", name: "karpenter-shim-team-ledger" });
    const names = [...Object.keys(ledger!.data!), ...getNames(await host.client.list(Secrets))];
    expect(names.filter((name) => name.startsWith("quota-"))).toEqual([]);
  });

  it("counts the machines again when its ledger is deleted", async () => {
    const ref = { namespace: "team", name: "karpenter-shim-team-ledger" };
    await host.client.delete(ConfigMaps, ref);
    const entries = async () => Object.keys((await host.client.get(ConfigMaps, ref))?.data ?? {}).sort();
    await expect.poll(entries).toEqual(getNames(await host.client.list(MachineClaims)));
  });

  it("has told the tenant nothing of where machines are", async () => {
    expect(env.shim!.log()).toContain("secret-rack-7");
    expect(await readAllEvents(env)).not.toContain("secret-rack-7");
  });
});
