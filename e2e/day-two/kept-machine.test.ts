import { AutoNodesEnvironment, SMALL, until } from "@nodeyard/lab";
import { ClaimAnnotation, type MachineClaim, MachineClaims, NodeClaims, Nodes, Secrets } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { getNames, GPU, gpu, listNodeClaims, poolsConfig, small } from "../support/auto-nodes.ts";
import { createFolder, nodeyard, runUninstallCheck } from "../support/cli.ts";
import { labForFile } from "../support/lab.ts";

const lab = await labForFile();
const env = await AutoNodesEnvironment.start(lab);
const { host, tenant, cloud } = env;
const pair = [{ name: "cheap", resources: SMALL, cost: 1 }, small];
await Promise.all([
  ...["burst", "full", "brief", "dropped"].map((name) => env.applyProvider(name, pair)),
  env.applyProvider("driverless", [{ ...gpu, name: "cheap", cost: 1 }, gpu]),
]);
const isCheap = ({ spec }: MachineClaim) => spec.typeRef === "cheap";
for (const name of ["burst", "full", "brief", "dropped"])
  cloud.behaviours.set(name, (claim) => ({ staysOff: isCheap(claim) }));
cloud.behaviours.set("driverless", (claim) => (isCheap(claim) ? { resources: SMALL } : {}));

const keeps = { keepFailedFor: "1h" };
const pools = {
  burst: { ...keeps, joinTimeout: "15s" },
  full: { ...keeps, limits: { nodes: 1 } },
  brief: keeps,
  dropped: keeps,
  driverless: { ...keeps, initTimeout: "10s" },
};
await env.startShim(poolsConfig(pools));

const getKeepUntil = ({ metadata }: MachineClaim) => metadata.annotations?.[ClaimAnnotation.keepUntil];
const listKept = async (pool: string) => (await env.listClaims(pool)).filter(getKeepUntil);
const waitForKept = (pool: string) =>
  until("a kept machine", async () =>
    (await listKept(pool)).find(({ status }) => status?.message?.includes("kept until")),
  );
const listMachines = (pool: string) =>
  getNames([...cloud.machines.values()].map(({ claim }) => claim).filter(({ spec }) => spec.pool === pool));
const getNodeClaim = ({ metadata }: MachineClaim) =>
  tenant.client.get(NodeClaims, { name: metadata.annotations![ClaimAnnotation.nodeClaim]! });

/** Fails a machine of the pool that is still starting. */
async function failMachine(pool: string, except?: string) {
  const name = await until("a machine", async () =>
    (await listNodeClaims(env, pool))
      .map(({ status }) => status?.providerID?.split("/").at(-1) ?? "")
      .find((each) => each !== except && cloud.machines.has(each) && !cloud.machines.get(each)?.guest),
  );
  cloud.fail(name, "SubnetFull");
  return name;
}

describe.concurrent("a pool with keepFailedFor", () => {
  it("keeps one machine of a burst that times out, without its NodeClaim or token", async ({ expect }) => {
    await env.deploy("burst", { replicas: 4 });
    const kept = await waitForKept("burst");
    const { name } = kept.metadata;
    expect(kept.status).toMatchObject({ phase: "Failed", reason: "JoinTimeout" });
    expect(kept.status?.message).toContain(`kept until ${getKeepUntil(kept)}`);
    await expect.poll(() => env.listPodNodes("burst")).toHaveLength(4);
    const nodes = await env.listPodNodes("burst");
    await expect.poll(() => listMachines("burst")).toEqual([...nodes, name].sort());
    expect(env.listRequestedClaims("burst").filter(isCheap).length).toBeGreaterThan(1);
    await expect.poll(() => getNodeClaim(kept)).toBeUndefined();
    expect(await tenant.client.list(Secrets, { labelSelector: `nodeyard.dev/claim=${name}` })).toEqual([]);
    expect((await env.listEventMessages("burst", "JoinTimeout")).filter((text) => text.includes("kept"))).toEqual([
      expect.stringContaining(`It is kept until ${getKeepUntil(kept)}`),
    ]);
  });

  it("waits at its limit, until the command in the claim's message ends the keep", async ({ expect }) => {
    await env.deploy("full");
    const name = await failMachine("full");
    const kept = await waitForKept("full");
    expect(kept.status).toMatchObject({ reason: "SubnetFull", message: expect.stringContaining("machine is failed") });
    await expect.poll(() => getNodeClaim(kept)).toBeUndefined();
    await expect
      .poll(async () => (await nodeyard(["logs", name, `--kubeconfig=${host.kubeconfig}`])).out)
      .toContain(`kept until ${getKeepUntil(kept)}`);
    expect(env.listRequestedClaims("full")).toHaveLength(1);

    await host.kubectl(kept.status!.message!.split("run: kubectl ")[1]!.split(" "));
    await expect.poll(() => env.listPodNodes("full")).toHaveLength(1);
    expect(cloud.machines.has(name)).toBe(false);
  });

  it("keeps a machine that never initializes, and removes its node also when that comes back", async ({ expect }) => {
    await env.deploy("driverless", { requests: { [GPU]: 1 } });
    const kept = await waitForKept("driverless");
    const { name } = kept.metadata;
    await expect.poll(() => getNodeClaim(kept)).toBeUndefined();
    await expect.poll(() => tenant.client.get(Nodes, { name })).toBeUndefined();

    // As its kubelet does when it restarts.
    const taints = [{ key: "karpenter.sh/unregistered", effect: "NoExecute" }];
    await tenant.client.create(Nodes, { metadata: { name }, spec: { providerID: `nodeyard://team/${name}`, taints } });
    await expect.poll(() => tenant.client.get(Nodes, { name })).toBeUndefined();
    await expect.poll(() => env.listPodNodes("driverless")).toEqual([expect.not.stringContaining(name)]);
    expect([kept.status?.reason, cloud.machines.has(name)]).toEqual(["InitTimeout", true]);
  });

  it.for(["brief", "dropped"])("keeps a machine that its provider fails (%s)", async (pool, { expect }) => {
    await env.deploy(pool);
    const name = await failMachine(pool);
    expect((await waitForKept(pool)).metadata.name).toBe(name);
    await expect.poll(() => env.listPodNodes(pool)).toHaveLength(1);
  });
});

describe("a kept machine", () => {
  it("stays the only one after a restart, and goes when its pool loses the key", async () => {
    const [first] = getNames(await listKept("brief"));
    const [dropped] = getNames(await listKept("dropped"));
    cloud.behaviours.set("brief", () => ({ staysOff: true }));
    await env.startShim(poolsConfig({ ...pools, dropped: {} }));
    await env.deploy("brief", { replicas: 2 });
    const second = await failMachine("brief", first);
    await expect.poll(() => [second, dropped].filter((name) => cloud.machines.has(name!))).toEqual([]);
    expect([getNames(await listKept("brief")), cloud.machines.has(first!)]).toEqual([[first], true]);
  });

  it("is destroyed at its time with no shim, and so does not block an uninstall", async () => {
    await env.shim!.stop();
    const kept = await waitForKept("brief");
    const { name } = kept.metadata;
    const others = (await host.client.list(MachineClaims)).filter((claim) => !getKeepUntil(claim));
    for (const { metadata } of others) {
      await host.client.patch(MachineClaims, metadata, {
        metadata: { annotations: { [ClaimAnnotation.skipDrain]: "true" } },
      });
      await host.client.delete(MachineClaims, metadata);
    }
    for (const { metadata } of await tenant.client.list(NodeClaims)) {
      await tenant.client.patch(NodeClaims, metadata, { metadata: { finalizers: null } });
      await tenant.client.delete(NodeClaims, metadata);
    }
    const flags = [`--kubeconfig=${host.kubeconfig}`, `--tenant-kubeconfig=${tenant.kubeconfig}`, "--namespace=team"];
    const config = `--config=${createFolder({ config: "{}" })}/config`;
    await expect.poll(() => runUninstallCheck("karpenter-shim", [...flags, config])).toBe("");
    expect(cloud.machines.has(name)).toBe(true);

    const annotations = { [ClaimAnnotation.keepUntil]: new Date(Date.now() + 2000).toISOString() };
    await host.client.patch(MachineClaims, kept.metadata, { metadata: { annotations } });
    await expect.poll(() => host.client.get(MachineClaims, kept.metadata), { timeout: 30_000 }).toBeUndefined();
    expect([cloud.machines.has(name), listMachines("burst").length]).toEqual([false, 1]);
  });
});
