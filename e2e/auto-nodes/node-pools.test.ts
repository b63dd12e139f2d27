// What Karpenter is told of a pool, and what it makes of that.
import { configSchema } from "@nodeyard/config/karpenter-shim";
import { AutoNodesEnvironment } from "@nodeyard/lab";
import { ConfigMaps, Events, isConditionTrue, type KubeObject, type Node, NodePools, Nodes } from "@nodeyard/types";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { countCreatedNodeClaims, getNames, listNodeClaims, poolsConfig, small } from "../support/auto-nodes.ts";
import { labForFile } from "../support/lab.ts";
import { writtenPool } from "../support/written-pool.ts";

const env = await AutoNodesEnvironment.start(await labForFile());
const { tenant } = env;
const PROVIDER = "vcluster.loft.sh/node-provider";
const plain = { provider: "plain" };
const base = { ...plain, quantity: 1 };
await env.applyProvider("plain", [small]);
await env.startShim(poolsConfig({ grows: plain, edited: plain, base }));

describe("with taints in the join", () => {
  const cilium = { key: "node.cilium.io/agent-not-ready", value: "true", effect: "NoExecute" };
  const warming = { key: "example.org/warming", effect: "NoSchedule" };
  const dedicated = { key: "example.org/dedicated", value: "", effect: "NoSchedule" };
  const getHash = ({ metadata }: KubeObject) => metadata.annotations?.["karpenter.sh/nodepool-hash"];
  const poolHash = async (name: string) => getHash((await tenant.client.get(NodePools, { name }))!);
  const readPodEvents = async (app: string, reason: string) =>
    (await tenant.client.list(Events, { fieldSelector: `reason=${reason}` }))
      .filter(({ involvedObject }) => involvedObject.name?.startsWith(`${app}-`))
      .map(({ message }) => message)
      .join();

  it("running nodes stay, and one that does not name its provider gets that label", async () => {
    await Promise.all([env.deploy("grows"), env.deploy("edited")]);
    for (const name of ["grows", "edited", "base"]) {
      await expect
        .poll(async () => (await listNodeClaims(env, name)).map((claim) => isConditionTrue(claim, "Initialized")))
        .toEqual([true]);
    }
    const before = { grows: await poolHash("grows"), base: await poolHash("base") };
    const [{ metadata }] = (await env.listNodes("grows")) as [Node];
    await env.shim!.stop();
    await tenant.client.patch(Nodes, metadata, { metadata: { labels: { [PROVIDER]: null } } });
    const pools = {
      base,
      grows: { ...plain, startupTaints: [warming] },
      edited: {
        ...plain,
        nodeLabels: { new: "label" },
        disruption: { consolidateAfter: "Never", budgets: [{ nodes: 0 }] },
      },
      cilium: plain,
      warm: { ...plain, startupTaints: [warming] },
      stuck: { ...plain, initTimeout: "2s" },
    };
    await env.startShim(poolsConfig(pools, {}, { joinNode: { nodeRegistration: { taints: [cilium, dedicated] } } }));

    await expect.poll(async () => isConditionTrue((await listNodeClaims(env, "edited"))[0]!, "Drifted")).toBe(true);
    for (const name of ["grows", "base"] as const) {
      await expect.poll(() => poolHash(name)).not.toBe(before[name]);
      const states = (await listNodeClaims(env, name)).map((claim) => [
        getHash(claim),
        isConditionTrue(claim, "Drifted"),
      ]);
      expect(states).toEqual([[await poolHash(name), false]]);
    }
    await expect
      .poll(async () => (await tenant.client.get(Nodes, metadata))?.metadata.labels?.[PROVIDER])
      .toBe("plain");
  });

  it.concurrent.for([
    ["cilium", [cilium.key, dedicated.key]],
    ["warm", [cilium.key, dedicated.key, warming.key]],
  ] as const)("one pod gets one machine in the pool %s", async ([pool, keys], { expect }) => {
    await env.deploy(pool, { tolerations: [dedicated] });
    const taintKeys = async () => (await env.listNodes(pool))[0]?.spec?.taints?.map(({ key }) => key).sort();
    await expect.poll(taintKeys).toEqual(keys.toSorted());
    const [{ metadata }] = (await env.listNodes(pool)) as [Node];

    // Another pod makes Karpenter look at the tainted node, and its event tells what Karpenter made of that.
    const nodeSelector = { "karpenter.sh/nodepool": pool };
    await env.deploy(`second-${pool}`, { nodeSelector, tolerations: [dedicated], requests: { cpu: "100m" } });
    await expect.poll(() => readPodEvents(`second-${pool}`, "Nominated")).not.toBe("");
    expect(countCreatedNodeClaims(env, pool)).toBe(1);

    await tenant.client.patch(Nodes, metadata, { spec: { taints: [dedicated] } });
    await expect.poll(() => env.listPodNodes(pool)).toEqual([metadata.name]);
    expect(env.listRequestedClaims(pool)).toHaveLength(1);
  });

  it.concurrent("a pod that does not tolerate one that stays gets no machine", async ({ expect }) => {
    await env.deploy("intolerant", { nodeSelector: { "karpenter.sh/nodepool": "cilium" } });
    await expect
      .poll(() => readPodEvents("intolerant", "FailedScheduling"))
      .toContain(`did not tolerate taint (taint=${dedicated.key}`);
  });

  it.concurrent("a start-up taint that nothing removes is named", async ({ expect }) => {
    await env.deploy("stuck", { tolerations: [dedicated] });
    await expect
      .poll(async () => (await env.listEventMessages("stuck", "InitTimeout")).join())
      .toContain(`still had the start-up taint ${cilium.key}=true:NoExecute after 2s`);
  });
});

function samplePools() {
  const samples = fc.sample(writtenPool, 1500).map((pool) => ({ ...pool, ...plain }));
  const accepted = samples.filter((pool) => configSchema.safeParse(poolsConfig({ a: pool })).success).slice(0, 60);
  expect(accepted).toHaveLength(60);
  return accepted;
}

it("Karpenter takes every pool that the shim's config does, and expects what the tenant's kubelets reserve", async () => {
  const config = { namespace: "kube-system", name: "kubelet-config" };
  await tenant.client.patch(ConfigMaps, config, { data: { kubelet: "systemReserved: {cpu: 250m}" } });
  const written = Object.fromEntries(samplePools().map((pool, index) => [`sample-${index}`, pool]));
  await env.startShim(poolsConfig({ ...written, reserving: { ...base, properties: { unmeasured: "yes" } } }));

  const refused = async () => {
    const valid = (await tenant.client.list(NodePools)).filter((pool) => isConditionTrue(pool, "ValidationSucceeded"));
    return Object.entries(written).filter(([name]) => !getNames(valid).includes(name));
  };
  await expect.poll(refused).toEqual([]);
  await expect
    .poll(() => listNodeClaims(env, "reserving"))
    .toMatchObject([{ status: { allocatable: { cpu: "1750m" } } }]);
});

it("an edited pool gets the NodePool of a new one, also when it loses its last limit or label", async () => {
  // A provider of its own has no back-off, which would change a static pool's budget.
  await env.applyProvider("bare", [small]);
  const bare = { provider: "bare" };
  const [limits, nodeLabels] = [
    { nodes: 5, cpu: 9 },
    { a: "b", c: "d" },
  ];
  const dynamic = samplePools()
    .filter((pool) => !("quantity" in pool))
    .slice(0, 10)
    .map((pool) => ({ ...pool, ...bare }));
  const empty = { ...bare, quantity: 0 };
  const edits = [
    [{ ...bare, limits }, bare],
    [{ ...bare, nodeLabels }, bare],
    [{ ...empty, nodeLabels }, empty],
    [bare, { ...bare, limits, nodeLabels }],
    ...dynamic.map((pool, index) => [pool, dynamic[index + 1] ?? bare]),
  ];
  const nameSide = (prefix: string, side: number) =>
    Object.fromEntries(edits.map((edit, index) => [`${prefix}-${index}`, edit[side]!]));
  const listSpecs = async (prefix: string) => {
    const all = await tenant.client.list(NodePools);
    const own = all.filter(({ metadata }) => metadata.name.startsWith(`${prefix}-`));
    return own.map(({ spec }) => JSON.parse(JSON.stringify(spec).replace(`"${prefix}-`, '"')));
  };
  await env.startShim(poolsConfig({ ...nameSide("edit", 0), leaves: { ...bare, limits, nodeLabels } }));
  await env.deploy("leaves");
  await expect.poll(() => listSpecs("edit")).toHaveLength(edits.length);
  await expect.poll(() => env.listPodNodes("leaves")).toHaveLength(1);

  await env.startShim(poolsConfig({ ...nameSide("edit", 1), ...nameSide("fresh", 1) }));
  await expect.poll(() => listSpecs("fresh")).toHaveLength(edits.length);
  await expect.poll(() => listSpecs("edit")).toEqual(await listSpecs("fresh"));
  await expect
    .poll(async () => (await tenant.client.get(NodePools, { name: "leaves" }))?.metadata.annotations)
    .toHaveProperty(["nodeyard.dev/removed"]);
});
