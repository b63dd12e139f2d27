import { AutoNodesEnvironment, type CloudBehaviour, SMALL } from "@nodeyard/lab";
import {
  CAPACITY_TYPE_LABEL,
  ClaimAnnotation,
  Deployments,
  findCondition,
  INTERRUPTION_ANNOTATION,
  isConditionTrue,
  isDeleting,
  namespaced,
  NodeClaims,
  NodeLabel,
  Nodes,
  type NodeTypeSpec,
  Pods,
} from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { getNames, listNodeClaims, poolsConfig, SLOWLY } from "../support/auto-nodes.ts";
import { nodeyard, nodeyardJson } from "../support/cli.ts";
import { labForFile } from "../support/lab.ts";

// Simulated machines run no script, so none asks for its instance metadata. spot-watcher.test.ts runs the watcher.
const env = await AutoNodesEnvironment.start(await labForFile("simulated"));
const { host, tenant, cloud } = env;
const firm = { name: "firm", resources: SMALL, cost: 3 };
const spot: NodeTypeSpec = { name: "cheap", resources: SMALL, cost: 1, capacityType: "spot" };
const both = { requirements: [{ property: CAPACITY_TYPE_LABEL, values: ["spot", "on-demand"] }] };
const consolidating = { ...both, disruption: { consolidateAfter: "0s" } };
const pools = {
  plain: {},
  opted: both,
  refused: consolidating,
  failing: consolidating,
  noticed: { ...both, disruption: { consolidateAfter: "Never", budgets: [{ nodes: 0 }] } },
  brief: both,
};
await Promise.all(Object.keys(pools).map((name) => env.applyProvider(name, [firm, spot])));
await env.startShim(poolsConfig(pools));

const clusters = [`--kubeconfig=${host.kubeconfig}`, `--tenant-kubeconfig=${tenant.kubeconfig}`];
const listRequestedTypes = (pool: string) => env.listRequestedClaims(pool).map(({ spec }) => spec.typeRef);
const listCapacityTypes = async (pool: string) =>
  (await env.listNodes(pool)).map(({ metadata }) => metadata.labels?.[CAPACITY_TYPE_LABEL]).sort();
const reportNotice = (name: string, text: string) =>
  tenant.client.patch(Nodes, { name }, { metadata: { annotations: { [INTERRUPTION_ANNOTATION]: text } } });

async function deployAndWait(check: typeof expect, pool: string): Promise<string> {
  await env.deploy(pool);
  await check.poll(() => env.listPodNodes(pool), SLOWLY).toHaveLength(1);
  return (await env.listPodNodes(pool))[0]!;
}

/** Until the result is called, the cloud treats the pool's spot machines so. */
function withholdSpot(pool: string, behaviour: CloudBehaviour): () => void {
  cloud.behaviours.set(pool, ({ spec }) => (spec.capacityType === "spot" ? behaviour : {}));
  return () => cloud.behaviours.delete(pool);
}

async function protect(app: string): Promise<void> {
  await tenant.client.create(namespaced("policy/v1", "PodDisruptionBudget"), {
    metadata: { namespace: "default", name: app },
    spec: { maxUnavailable: 0, selector: { matchLabels: { app } } },
  });
  const annotations = { "karpenter.sh/do-not-disrupt": "true" };
  for (const { metadata } of await tenant.client.list(Pods, { labelSelector: `app=${app}` }))
    await tenant.client.patch(Pods, metadata, { metadata: { annotations } });
}

describe("spot", { concurrent: true, timeout: 300_000 }, () => {
  it("is never given to a pool that has not opted in, whatever its tenant asks for", async ({ expect }) => {
    await env.deploy("wishful", { nodeSelector: { "karpenter.sh/nodepool": "plain", [CAPACITY_TYPE_LABEL]: "spot" } });
    const node = await deployAndWait(expect, "plain");
    const requirements = [
      { key: CAPACITY_TYPE_LABEL, operator: "In" as const, values: ["spot"] },
      { key: NodeLabel.instanceType, operator: "In" as const, values: ["cheap"] },
    ];
    const nodeClassRef = { group: "nodeyard.dev", kind: "MachineClass", name: "plain" };
    await tenant.client.create(NodeClaims, { metadata: { name: "own" }, spec: { nodeClassRef, requirements } });
    await expect.poll(() => tenant.client.get(NodeClaims, { name: "own" })).toBeUndefined();
    const [pod] = await tenant.client.list(Pods, { labelSelector: "app=wishful" });
    const { out } = await nodeyard(["explain", `pod/${pod!.metadata.name}`, ...clusters]);
    expect(out).toContain("pool plain is ruled out: NoPoolMatches");
    await tenant.client.delete(Deployments, { namespace: "default", name: "wishful" });
    expect([listRequestedTypes("plain"), await listCapacityTypes("plain")]).toEqual([["firm"], ["on-demand"]]);

    // The shim reads a node's changes in order, so it has seen the notice when it puts the label back.
    await reportNotice(node, "aws");
    await tenant.client.patch(Nodes, { name: node }, { metadata: { labels: { [CAPACITY_TYPE_LABEL]: "spot" } } });
    await expect.poll(() => listCapacityTypes("plain")).toEqual(["on-demand"]);
    expect((await listNodeClaims(env, "plain")).map(isDeleting)).toEqual([false]);
  });

  it("is preferred by a pool that has opted in, at its own cost, unless a pod requires on-demand", async ({
    expect,
  }) => {
    const node = await deployAndWait(expect, "opted");
    const nodeSelector = { "karpenter.sh/nodepool": "opted", [CAPACITY_TYPE_LABEL]: "on-demand" };
    await env.deploy("careful", { nodeSelector });
    await expect.poll(() => env.listPodNodes("careful"), SLOWLY).toHaveLength(1);
    expect(await listCapacityTypes("opted")).toEqual(["on-demand", "spot"]);
    expect((await listNodeClaims(env, "opted")).map((each) => findCondition(each, "Drifted"))).toEqual([
      undefined,
      undefined,
    ]);
    const watched = [...cloud.machines.values()].filter(
      ({ claim, join }) => claim.spec.pool === "opted" && join.script.includes("spot-watcher"),
    );
    expect(getNames(watched.map(({ claim }) => claim))).toEqual([node]);

    const { machines } = await nodeyardJson(["status", clusters[0]!]);
    expect(machines).toContainEqual(expect.objectContaining({ name: node, type: "cheap", spot: true, cost: 1 }));
  });

  it("a pool falls back to on-demand when spot is refused, and moves back when it returns", async ({ expect }) => {
    const restore = withholdSpot("refused", { refuses: true });
    await deployAndWait(expect, "refused");
    expect(await listCapacityTypes("refused")).toEqual(["on-demand"]);
    restore();
    await expect.poll(() => listCapacityTypes("refused"), SLOWLY).toEqual(["spot"]);
    await expect.poll(() => env.listPodNodes("refused")).toEqual(getNames(await env.listNodes("refused")));
    expect(listRequestedTypes("refused").filter((type) => type === "firm")).toHaveLength(1);
  });

  it("a pool keeps its on-demand node while spot machines fail, and launches no other", async ({ expect }) => {
    withholdSpot("failing", { staysOff: true });
    const failSpotMachine = async () => {
      const find = () =>
        [...cloud.machines.values()].find(
          ({ claim: { spec }, failure }) => spec.pool === "failing" && spec.capacityType === "spot" && !failure,
        );
      await expect.poll(find, SLOWLY).toBeDefined();
      const { name } = find()!.claim.metadata;
      cloud.fail(name, "InsufficientInstanceCapacity");
      await expect.poll(() => cloud.machines.has(name)).toBe(false);
    };
    const [node] = await Promise.all([deployAndWait(expect, "failing"), failSpotMachine()]);
    // This one is the move back.
    await failSpotMachine();
    const listStaying = async () =>
      (await listNodeClaims(env, "failing")).map(
        (each) => !isDeleting(each) && !isConditionTrue(each, "DisruptionReason"),
      );
    await expect.poll(listStaying).toEqual([true]);
    await expect.poll(() => env.listPodNodes("failing")).toEqual([node]);
    expect(listRequestedTypes("failing")).toEqual(["cheap", "firm", "cheap"]);
  });

  it("a node with a notice is replaced at once, while budgets and do-not-disrupt keep its pod running", async ({
    expect,
  }) => {
    const node = await deployAndWait(expect, "noticed");
    await protect("noticed");
    await reportNotice(node, `$(text of the tenant's) ${"x".repeat(50_000)}`);
    await expect.poll(() => listCapacityTypes("noticed")).toEqual(["on-demand", "spot"]);
    expect(await env.listPodNodes("noticed")).toEqual([node]);
    expect(await env.listEventMessages("noticed", "SpotInterrupted")).toEqual([expect.stringContaining("type cheap")]);

    const claims = await env.listClaims("noticed");
    const deadline = claims.find(({ metadata }) => metadata.name === node)?.metadata.annotations?.[
      ClaimAnnotation.interruptionDeadline
    ];
    const { out } = await nodeyard(["explain", `node/${node}`, ...clusters]);
    expect(out.replace(/\s+/g, " ")).toContain(`taking the spot machine back. Its pods are stopped by ${deadline}`);
    const { machines } = await nodeyardJson(["status", clusters[0]!]);
    expect(machines).toContainEqual(expect.objectContaining({ name: node, reason: "SpotInterrupted" }));
    expect(JSON.stringify(claims) + env.shim!.log()).not.toContain("text of the tenant's");
  });

  it("a node with a notice loses even a protected pod by the deadline, also if its drain had begun", async ({
    expect,
  }) => {
    await env.deploy("brief", { terminationGracePeriodSeconds: 25 });
    await expect.poll(() => env.listPodNodes("brief"), SLOWLY).toHaveLength(1);
    const [node = ""] = await env.listPodNodes("brief");
    await protect("brief");
    await tenant.client.delete(Nodes, { name: node });
    await expect.poll(() => listNodeClaims(env, "brief").then((all) => all.map(isDeleting))).toEqual([true]);
    await reportNotice(node, "gcp");
    await expect
      .poll(async () => (await env.listClaims("brief")).map(({ spec }) => spec.typeRef), SLOWLY)
      .toEqual(["firm"]);
    await expect.poll(() => env.listPodNodes("brief")).toEqual(getNames(await env.listClaims("brief")));
  });
});
