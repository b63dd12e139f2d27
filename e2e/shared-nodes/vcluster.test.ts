// node-syncer together with the stand-in for vCluster's own node syncers, in a tenant that has no node controller.
import { getHostPodRef, type VClusterValues } from "@nodeyard/lab";
import { findCondition, type Node, Nodes, Pods } from "@nodeyard/types";
import { beforeEach, describe, expect, it, onTestFinished } from "vitest";
import { labForFile } from "../support/lab.ts";
import { buildReadyStatus, SharedClusters } from "../support/shared-nodes.ts";

const lab = await labForFile();
const [host, tenant] = await Promise.all([
  lab.addCluster("host", { kind: "api-only" }),
  lab.addCluster("tenant", { kind: "api-only" }),
]);
await host.addNamespace("team-a");
const clusters = new SharedClusters(lab, host, tenant);
const { getNode, listNodeNames } = clusters;
beforeEach(() => clusters.clear());

const N1 = { name: "n1" };
const STATUS = { subresource: "status" };
const OWNER = "vcluster.loft.sh/controlled-by";
const TEAM_A = { name: "team-a", namespace: "team-a" };
const REAL_NODES: VClusterValues = {
  controlPlane: { coredns: { enabled: false } },
  sync: { fromHost: { nodes: { enabled: true, selector: { labels: { pool: "a" } } } } },
};

function summarize(node: Node | undefined) {
  return {
    owner: node?.metadata.labels?.[OWNER],
    cpu: node?.status?.capacity?.cpu,
    ready: node && findCondition(node, "Ready")?.status,
    taints: (node?.spec?.taints ?? []).map(({ key, effect }) => `${key.replace("node.kubernetes.io/", "")}:${effect}`),
  };
}
const readState = (name: string) => async () => summarize(await getNode(name));
const REAL = { owner: "nodeyard", cpu: "4", ready: "True", taints: [] };
const FAKE = { ...REAL, cpu: "16" };
const LOST = { owner: "nodeyard", ready: "Unknown", taints: ["unreachable:NoSchedule", "unreachable:NoExecute"] };

/** A pod of the tenant's, once vCluster has copied it to the host. */
async function runPod(nodeName: string) {
  const { metadata } = await clusters.addTenantPod(nodeName);
  const copy = getHostPodRef(metadata, TEAM_A);
  await expect.poll(() => host.client.get(Pods, copy)).toBeDefined();
  return { pod: metadata, copy };
}

/** Every version of the tenant's Nodes from now on. */
async function recordNodes(): Promise<Node[]> {
  const [seen, stop] = [[] as Node[], new AbortController()];
  const { resourceVersion } = (await tenant.client.listPages(Nodes).next()).value;
  const options = { resourceVersion, signal: stop.signal, timeoutSeconds: 120, graceMs: 5000, onOpen: () => undefined };
  const watching = tenant.client.watch(Nodes, {}, { ...options, onEvent: ({ object }) => void seen.push(object) });
  onTestFinished(() => {
    stop.abort();
    return watching.catch(() => undefined);
  });
  return seen;
}

/** When this node has come and gone, the syncer has seen all that came before, and their grace periods are over. */
async function waitForSyncer(): Promise<void> {
  await tenant.client.create(Nodes, { metadata: { name: "marker", labels: { [OWNER]: "nodeyard" } } });
  await clusters.addHostNode("marker");
  await expect.poll(() => getNode("marker")).toBeUndefined();
}

describe("with vCluster's fake nodes", () => {
  it("a Completed pod keeps its real node", async () => {
    await clusters.addHostNode("n1");
    await Promise.all([clusters.startVCluster(), clusters.startSyncer({ mode: "used" })]);
    const { pod, copy } = await runPod("n1");
    await expect.poll(readState("n1")).toEqual(REAL);
    const { uid } = (await getNode("n1"))!.metadata;
    await host.client.patch(Pods, copy, { status: { phase: "Succeeded" } }, STATUS);
    await expect.poll(async () => (await tenant.client.get(Pods, pod))?.status?.phase).toBe("Succeeded");
    await waitForSyncer();
    expect([(await getNode("n1"))?.metadata.uid, await readState("n1")()]).toEqual([uid, REAL]);

    await tenant.client.delete(Pods, pod);
    await expect.poll(listNodeNames).toEqual([]);
  });

  it.each([{ mode: "fake" }, { mode: "used" }])(
    "in mode $mode, a node that the host has lost is NotReady and tainted until it is back, or its pods are gone",
    async (config) => {
      const healthy = config.mode === "fake" ? FAKE : REAL;
      await clusters.addHostNode("n1", { pool: "a" });
      await Promise.all([clusters.startVCluster(), clusters.startSyncer(config)]);
      const { copy } = await runPod("n1");
      await expect.poll(readState("n1")).toEqual(healthy);
      await host.client.delete(Nodes, N1);
      await expect.poll(readState("n1")).toEqual({ ...healthy, ...LOST });
      await clusters.addHostNode("n1", { pool: "a" });
      await expect.poll(readState("n1")).toEqual(healthy);

      await host.client.delete(Nodes, N1);
      await expect.poll(readState("n1")).toMatchObject(LOST);
      // As the host's garbage collection of pods does.
      await host.client.delete(Pods, copy);
      await expect.poll(listNodeNames).toEqual([]);
    },
  );

  it("a fake node is tainted for as long as the host's is not Ready", async () => {
    await clusters.addHostNode("n1");
    await Promise.all([clusters.startVCluster(), clusters.startSyncer()]);
    await runPod("n1");
    for (const [ready, ...taints] of [
      ["False", "not-ready:NoSchedule"],
      ["Unknown", "unreachable:NoSchedule"],
      ["True"],
    ]) {
      await host.client.patch(Nodes, N1, { status: buildReadyStatus(ready!) }, STATUS);
      await expect.poll(readState("n1")).toEqual({ ...FAKE, ready, taints });
    }
  });

  it("a node that leaves the pool with pods on it is a cordoned fake, which follows the host's", async () => {
    await clusters.addHostNode("n1", { pool: "a" });
    await Promise.all([clusters.startVCluster(), clusters.startSyncer({ mode: "selector", nodeSelector: "pool=a" })]);
    await runPod("n1");
    await expect.poll(readState("n1")).toEqual(REAL);
    await host.client.patch(Nodes, N1, { metadata: { labels: { pool: "b" } } });
    await expect.poll(readState("n1")).toEqual(FAKE);
    expect((await getNode("n1"))?.spec?.unschedulable).toBe(true);
    await host.client.delete(Nodes, N1);
    await expect.poll(readState("n1")).toMatchObject(LOST);
  });

  it("a Node that vCluster rewrote, once its label and annotations were removed, is adopted again", async () => {
    await clusters.addHostNode("n1");
    const [, first] = await Promise.all([clusters.startVCluster(), clusters.startSyncer({ mode: "used" })]);
    await runPod("n1");
    await expect.poll(readState("n1")).toEqual(REAL);
    await first.stop();
    await tenant.client.patch(Nodes, N1, { metadata: { labels: { [OWNER]: null }, annotations: null } });
    const addresses = async () => (await getNode("n1"))?.status?.addresses?.map(({ address }) => address);
    await expect.poll(addresses).toEqual(["n1.nodes.vcluster.com"]);
    await clusters.startSyncer({ mode: "used" });
    await expect.poll(addresses).toEqual(["n1.nodes.nodeyard.internal"]);
    expect(await readState("n1")()).toEqual(REAL);
  });
});

describe("a tenant learns nothing of a node on which the host runs none of its pods", () => {
  it.each(["fake", "used"])("in mode %s, by naming it in a pod or by forging a Node", async (mode) => {
    const names = ["forged", "forged-and-named", "named"];
    for (const name of names)
      await clusters.addHostNode(name, { rack: "secret" }, { status: buildReadyStatus("False") });
    const seen = await recordNodes();
    const metadata = { labels: { [OWNER]: "nodeyard" }, annotations: { "nodeyard.dev/synced": '{"wasOnHost":true}' } };
    // With no vCluster, no pod reaches the host, as if the webhook had denied it.
    for (const name of ["forged-and-named", "forged-and-absent"]) {
      await tenant.client.create(Nodes, { metadata: { name, ...metadata } });
      await clusters.addTenantPod(name);
    }
    await Promise.all(["named", "absent"].map((name) => clusters.addTenantPod(name)));
    await tenant.client.create(Nodes, { metadata: { name: "forged", ...metadata } });
    await clusters.startSyncer({ mode, kubeletProxy: { byIP: true } });
    await expect.poll(() => getNode("forged")).toBeUndefined();
    await expect.poll(readState("forged-and-absent")).toMatchObject(LOST);
    await expect.poll(readState("forged-and-named")).toEqual(await readState("forged-and-absent")());
    await expect.poll(readState("named")).toEqual(mode === "fake" ? FAKE : summarize(undefined));
    await expect.poll(readState("absent")).toEqual(await readState("named")());

    expect(JSON.stringify(seen)).not.toMatch(/secret|6\.1\.0|nvidia|InternalIP/);
    expect(seen.map((each) => summarize(each).ready)).not.toContain("False");
  });
});

describe("with vCluster's real nodes", () => {
  it("what vCluster copied is the host's, and follows the host and the lists", async () => {
    const taints = ["drain", "team"].map((key) => ({ key, effect: "NoSchedule" }));
    const parts = { annotations: { note: "secret" }, spec: { taints, unschedulable: true } };
    await clusters.addHostNode("n1", { pool: "a", cost: "secret" }, parts);
    await clusters.startVCluster(REAL_NODES);
    await expect
      .poll(readState("n1"))
      .toMatchObject({ owner: undefined, taints: ["drain:NoSchedule", "team:NoSchedule"] });
    await tenant.client.patch(Nodes, N1, { metadata: { labels: { mine: "1" } } });
    const copy = { labels: { deny: ["cost"] }, annotations: { allow: [] } };
    await clusters.startSyncer({ mode: "selector", nodeSelector: "pool=a", tolerations: ["team:NoSchedule"], copy });
    await expect.poll(readState("n1")).toEqual({ ...REAL, taints: ["drain:NoSchedule"] });
    await expect
      .poll(async () => JSON.stringify(await getNode("n1")))
      .not.toMatch(/secret|other-tenant|managed-|original-/);

    await host.client.patch(Nodes, N1, { spec: { taints: null, unschedulable: false } });
    await expect.poll(async () => (await getNode("n1"))?.spec).toEqual({});
    expect((await getNode("n1"))?.metadata.labels).toEqual({ pool: "a", mine: "1", [OWNER]: "nodeyard" });
  });
});
