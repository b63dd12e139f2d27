import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { SMALL, until } from "@nodeyard/lab";
import {
  ClusterRoles,
  Deployments,
  Events,
  isConditionTrue,
  MachineClasses,
  namespaced,
  NODE_POOL_LABEL,
  NodePools,
  Nodes,
  Pods,
  SPARE_LABEL,
} from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { getInstanceType, getNames, listNodeClaims, poolsConfig, SLOWLY } from "../support/auto-nodes.ts";
import { nodeyard, nodeyardJson } from "../support/cli.ts";
import { labForFile } from "../support/lab.ts";
import { scrape, sumSamples } from "../support/monitoring.ts";
import { setUpSpareLab } from "../support/spare.ts";

const lab = await labForFile();
const {
  env,
  grantAccess,
  startShim,
  listPlaceholders,
  listSpareNodes,
  countRequests,
  readSpare,
  waitForSpareNode,
  takeSpare,
} = await setUpSpareLab(lab);
const namespace = "kube-system";
const { host, tenant } = env;
const { client } = tenant;
const small = { name: "small", resources: SMALL, cost: 2 };
const large = { name: "large", resources: { cpu: 8, memory: "8Gi" }, cost: 9 };
const node = { nodes: 1 };
const pod = { pods: 1, resources: { cpu: "1200m" } };
const consolidating = (consolidationPolicy: string) => ({
  disruption: { consolidationPolicy, consolidateAfter: "0s" },
});
const [whenEmpty, whenUnderutilized] = [consolidating("WhenEmpty"), consolidating("WhenEmptyOrUnderutilized")];
const dedicated = { key: "example.org/dedicated", value: "yes", effect: "NoSchedule" };
const cold = { key: "example.org/cold", effect: "NoSchedule" };
// With CapacityBuffer, Karpenter moves the pod of a full pool onto its spare node again and again.
const steady = {
  "nodes-empty": { spare: node, ...whenEmpty },
  "nodes-packed": { spare: node, ...whenUnderutilized, limits: { nodes: 2 } },
  "pods-empty": { spare: pod, ...whenEmpty },
  "pods-packed": { spare: pod, ...whenUnderutilized, limits: { nodes: 2 } },
};
const pools = {
  ...steady,
  filled: { spare: node },
  limited: { spare: node, limits: { nodes: 1 } },
  outgrown: { spare: node, limits: { nodes: 1 } },
  tainted: { spare: node, taints: [dedicated], startupTaints: [cold], nodeLabels: { team: "a" } },
  heavy: { weight: 100, taints: [dedicated] },
  drifting: { spare: node },
  "drifting-full": { spare: node, limits: { nodes: 2 } },
  expiring: { spare: node, expireAfter: "30s" },
  edited: { spare: node, limits: { nodes: 2 } },
  agents: { spare: node },
  lowered: { spare: { nodes: 2 }, ...whenEmpty },
  unset: { spare: pod, ...whenEmpty },
  removed: { spare: node },
};

await Promise.all(Object.keys(pools).map((name) => env.applyProvider(name, [small, large])));

const onHost = `--kubeconfig=${host.kubeconfig}`;
const clusters = [onHost, `--tenant-kubeconfig=${tenant.kubeconfig}`];
it(
  "the access of release 0.1 serves other pools, and a pool that cannot have placeholders says what to do",
  { timeout: 300_000 },
  async () => {
    const withoutPlaceholders = async (kind: string, ...scope: string[]) => {
      const role = JSON.parse(
        await tenant.kubectl(["get", kind, "access.nodeyard.kube-system.nodeyard.dev", "-o=json", ...scope]),
      );
      const isNew = ({ resources, verbs }: { resources: string[]; verbs: string[] }) =>
        ["priorityclasses", "deployments"].includes(resources[0]!) && verbs.includes("create");
      const rules = role.rules.filter((rule: never) => !isNew(rule));
      expect(role.rules).toHaveLength(rules.length + 1);
      await tenant.kubectl(["replace", "--filename=-"], JSON.stringify({ ...role, rules }));
    };
    await withoutPlaceholders(ClusterRoles.kind);
    await withoutPlaceholders("Role", `--namespace=${namespace}`);
    await startShim(pools);
    await expect.poll(() => readSpare("filled"), SLOWLY).toMatchObject({ ready: 0, reason: "Forbidden" });
    expect((await readSpare("filled"))?.message).toContain("run `nodeyard access` again");
    await env.deploy("heavy", { tolerations: [dedicated] });
    await expect.poll(() => env.listPodNodes("heavy"), SLOWLY).toHaveLength(1);
    expect([
      await readSpare("heavy"),
      (await client.get(MachineClasses, { name: "heavy" }))?.metadata.annotations,
    ]).toEqual([undefined, undefined]);
    const priorityClass = ["priorityclass", "nodeyard-spare"];
    await tenant.kubectl(["create", ...priorityClass, "--value=1000"]);
    await grantAccess();
    await expect.poll(() => readSpare("filled"), SLOWLY).toMatchObject({ ready: 0, reason: "PriorityClassConflict" });
    await tenant.kubectl(["delete", ...priorityClass]);
  },
);

describe("spare capacity", { concurrent: true, timeout: 480_000 }, () => {
  it.for(Object.keys(steady))("is built, taken by a pod, and built again in %s", async (pool, { expect }) => {
    const taken = await takeSpare(expect, pool);
    const spare = await waitForSpareNode(pool, taken);
    await expect.poll(() => readSpare(pool), SLOWLY).toMatchObject({ count: 1, ready: 1, cost: 2, machines: [spare] });
    expect(countRequests(pool)).toBe(2);
  });

  it("is left alone by pods that fit on a node in use", async ({ expect }) => {
    const requests = { cpu: "300m" };
    const taken = await takeSpare(expect, "filled", { requests });
    const spare = await waitForSpareNode("filled", taken);
    await env.deploy("filled", { requests, replicas: 3 });
    await expect.poll(() => env.listPodNodes("filled"), SLOWLY).toEqual([taken, taken, taken]);
    expect(await listSpareNodes("filled")).toEqual([spare]);

    await expect.poll(() => readSpare("filled"), SLOWLY).toMatchObject({ machines: [spare] });
    const rows = (await nodeyard(["status", onHost])).out.split("\n").filter((line) => /^team +filled /.test(line));
    expect(rows).toEqual([
      expect.stringMatching(/Available +2 +none +4 .*Spare: 1 of 1 node ready, at a cost of 2\.$/),
    ]);
    expect(await nodeyardJson(["explain", `node/${spare}`, ...clusters])).toMatchObject({ reason: "SpareCapacity" });
  });

  it("counts against the limit, where a pod takes its place", async ({ expect }) => {
    await takeSpare(expect, "limited");
    await expect.poll(() => readSpare("limited"), SLOWLY).toMatchObject({ ready: 0, cost: 0, reason: "LimitReached" });
    const { out } = await nodeyard(["explain", `deployment/${namespace}/nodeyard-spare-limited`, ...clusters]);
    expect(out).toMatch(/a placeholder for the spare capacity of the pool limited.*limit on nodes/s);
    expect(countRequests("limited")).toBe(1);
  });

  it("gives its machine up at the limit, for a pod that needs another type", async ({ expect }) => {
    await waitForSpareNode("outgrown");
    const listPoolSizes = env.watchPoolSizes("outgrown");
    await env.deploy("outgrown", { requests: { cpu: 7 } });
    await expect.poll(() => env.listPodNodes("outgrown"), SLOWLY).toHaveLength(1);
    await expect.poll(() => readSpare("outgrown"), SLOWLY).toMatchObject({ reason: "LimitReached" });
    expect([(await env.listNodes("outgrown")).map(getInstanceType), listPoolSizes()]).toEqual([["large"], [0]]);
  });

  it("has its pool's taints and labels, and is ready only once the start-up taint has gone", async ({ expect }) => {
    const { metadata, spec } = await until(
      "a registered node",
      async () =>
        (await env.listNodes("tainted")).find((each) => each.spec?.taints?.length === 2 && each.metadata.labels?.team),
      { timeoutMs: SLOWLY.timeout },
    );
    await expect.poll(() => readSpare("tainted"), SLOWLY).toMatchObject({ ready: 0, reason: "Starting" });
    expect([spec?.taints, await listSpareNodes("tainted")]).toMatchObject([expect.arrayContaining([dedicated]), []]);
    await client.patch(Nodes, metadata, { spec: { taints: [dedicated] } });
    await expect.poll(() => listSpareNodes("tainted"), SLOWLY).toEqual([metadata.name]);
    // A pool of a higher weight, with the same taint, got no machine for it.
    expect([countRequests("tainted"), countRequests("heavy")]).toEqual([1, 1]);
  });

  it("passes no limit, whatever the tenant's administrator edits", async ({ expect }) => {
    await waitForSpareNode("edited");
    const listPoolSizes = env.watchPoolSizes("edited");
    // A copy of each object is not the shim's to undo.
    const ref = { namespace, name: "nodeyard-spare-edited" };
    const [{ spec }, nodePool] = [
      (await client.get(Deployments, ref))!,
      (await client.get(NodePools, { name: "edited" }))!,
    ];
    await client.create(NodePools, { metadata: { name: "own" }, spec: { ...nodePool.spec, limits: undefined } });
    const template = {
      ...spec!.template,
      spec: { ...spec!.template.spec!, nodeSelector: { [NODE_POOL_LABEL]: "own" } },
    };
    await client.create(Deployments, {
      metadata: { namespace, name: "own" },
      spec: { ...spec!, replicas: 5, template },
    });
    await expect.poll(() => env.listNodes("own"), SLOWLY).toHaveLength(1);
    await client.patch(Deployments, ref, { spec: { replicas: 5 } });
    await expect.poll(async () => (await client.get(Deployments, ref))?.spec?.replicas, SLOWLY).toBe(1);
    await expect.poll(() => listNodeClaims(env, "own"), SLOWLY).toHaveLength(1);
    expect([listPoolSizes(), (await env.listClaims("edited")).length]).toEqual([[1], 2]);
    await client.delete(Deployments, { namespace, name: "own" });
  });

  it("leaves capacity for DaemonSets, and for an operator's pod on each node while there is one", async ({
    expect,
  }) => {
    const name = await waitForSpareNode("agents");
    // A new machine never joins, so that the operator has only this node to serve.
    env.cloud.behaviours.set("agents", () => ({ staysOff: true }));
    const containers = [{ name: "agent", image: "agent", resources: { requests: { cpu: "500m" } } }];
    const [metadata, labels] = [{ namespace: "default", name: "agent" }, { app: "agent" }];
    const template = { metadata: { labels }, spec: { containers, nodeSelector: { [NODE_POOL_LABEL]: "agents" } } };
    const daemonSet = { metadata, spec: { selector: { matchLabels: labels }, template } };
    await client.create(namespaced<typeof daemonSet>("apps/v1", "DaemonSet"), daemonSet);
    await client.create(Pods, { metadata, spec: { nodeName: name, containers } });
    const read = async () =>
      (await listPlaceholders("agents")).map(({ spec }) => [
        spec?.nodeName,
        spec?.containers[0]?.resources?.requests?.cpu,
      ]);
    await expect.poll(read, SLOWLY).toEqual([[name, "900m"]]);
    await client.delete(Pods, metadata);
    await expect.poll(read, SLOWLY).toEqual([[name, "1350m"]]);
  });
});

// Karpenter's drift also launches machines for other pools' pending pods, at times a second one. So no count above runs beside it.
describe("spare capacity that is due", { concurrent: true, timeout: 480_000 }, () => {
  it("is replaced when it drifts, with the new node first", async ({ expect }) => {
    const old = await waitForSpareNode("drifting");
    const listPoolSizes = env.watchPoolSizes("drifting");
    await env.applyProvider("drifting", [small, large], "second");
    await waitForSpareNode("drifting", old);
    await expect.poll(async () => getNames(await env.listClaims("drifting")), SLOWLY).not.toContain(old);
    expect(listPoolSizes()[0]).toBe(1);
  });

  it("makes way for the replacement of a drifted node in a full pool, and comes back", async ({ expect }) => {
    const pool = "drifting-full";
    const taken = await takeSpare(expect, pool);
    const old = [taken, await waitForSpareNode(pool, taken)];
    await env.applyProvider(pool, [small, large], "second");
    const listNew = async () => (await env.listPodNodes(pool)).filter((name) => !old.includes(name));
    await expect.poll(listNew, SLOWLY).toHaveLength(1);
    await waitForSpareNode(pool, ...old, ...(await listNew()));
    expect((await listNodeClaims(env, pool)).map((claim) => isConditionTrue(claim, "Drifted"))).toEqual([false, false]);
  });

  it("is built again when its node expires", async ({ expect }) => {
    const old = await waitForSpareNode("expiring");
    await waitForSpareNode("expiring", old);
    await expect.poll(async () => getNames(await env.listClaims("expiring")), SLOWLY).not.toContain(old);
  });
});

it("is left out of the metrics of waiting pods, and has its own", async () => {
  const { samples } = await scrape(env.shim!);
  const read = (name: string, pool: string) => sumSamples(samples, `nodeyard_pool_spare_${name}`, { pool });
  expect([read("wanted", "limited"), read("ready", "limited"), read("ready", "lowered")]).toEqual([1, 0, 2]);
  expect(read("wanted", "heavy")).toBeUndefined();
  expect(sumSamples(samples, "karpenter_pods_state", { phase: "Running", nodepool: "limited" })).toBe(1);
  expect(sumSamples(samples, "karpenter_pods_state", { nodepool: "lowered" })).toBeUndefined();
  expect(sumSamples(samples, "nodeyard_node_startup_seconds_count", { pool: "lowered", stage: "Joined" })).toBe(2);
  expect(sumSamples(samples, "nodeyard_node_startup_seconds_count", { pool: "lowered", stage: "Total" }) ?? 0).toBe(0);
});

it(
  "gives machines back as planned, when it is lowered or unset, or its pool removed",
  { timeout: 480_000 },
  async () => {
    const names = ["lowered", "removed", "unset"];
    const next = { ...steady, lowered: { ...pools.lowered, spare: node }, unset: whenEmpty };
    const others = Object.entries(pools).filter(([name]) => !names.includes(name));
    const changed = { ...Object.fromEntries(others), ...next, expiring: {} };
    const values = join(lab.directory, "values.json");
    writeFileSync(values, JSON.stringify(poolsConfig(changed, { tenant: { name: "team" }, claimNamespace: "team" })));
    const plan = await nodeyardJson(["plan", "-f", values, "-n", "team", onHost]);
    const planned = names.map(
      (name) => plan.tenants[0].pools.find((pool: { name: string }) => pool.name === name).counts.after,
    );

    await startShim(changed);
    const count = () => Promise.all(names.map(async (name) => (await env.listClaims(name)).length));
    await expect.poll(count, SLOWLY).toEqual([1, 0, 0]);
    expect(planned).toEqual([1, 0, 0]);
    const listLeft = async () =>
      getNames(await client.list(Deployments, { labelSelector: `${SPARE_LABEL} in (${names.join()})` }));
    await expect.poll(listLeft, SLOWLY).toEqual(["nodeyard-spare-lowered"]);
  },
);

// By now Karpenter has been through drift, consolidation and a restart, in the other pools.
it("has never been consolidated, under either policy", async () => {
  for (const pool of ["nodes-packed", "pods-packed"]) {
    const listDeclined = async () => {
      const events = await client.list(Events, { fieldSelector: "reason=Unconsolidatable,involvedObject.kind=Node" });
      return events.map(({ involvedObject }) => involvedObject.name);
    };
    await expect.poll(listDeclined, SLOWLY).toEqual(expect.arrayContaining(getNames(await env.listNodes(pool))));
  }
  for (const pool of Object.keys(steady))
    expect([pool, countRequests(pool), (await env.listClaims(pool)).length]).toEqual([pool, 2, 2]);
});
