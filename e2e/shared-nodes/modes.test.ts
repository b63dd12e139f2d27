import { Nodes, Pods, Services } from "@nodeyard/types";
import { beforeEach, describe, expect, it } from "vitest";
import { labForFile } from "../support/lab.ts";
import { linkTo } from "../support/link.ts";
import { SharedClusters } from "../support/shared-nodes.ts";

const lab = await labForFile();
const [host, tenant] = await Promise.all([
  lab.addCluster("host", { kind: "api-only" }),
  lab.addCluster("tenant", { kind: "api-only" }),
]);
await Promise.all(["team-a", "team-b"].map((name) => host.addNamespace(name)));
const clusters = new SharedClusters(lab, host, tenant);
const { getNode, listNodeNames } = clusters;
beforeEach(() => clusters.clear());

const OURS = { "vcluster.loft.sh/controlled-by": "nodeyard" };

/** A Node of the syncer's that no mode wants. It is reconciled last, so when it is gone, all others have been reconciled. */
async function addStaleNode(): Promise<void> {
  await tenant.client.create(Nodes, { metadata: { name: "zz-stale", labels: OURS } });
}

async function addThreeNodes(): Promise<void> {
  await clusters.addHostNode("matching", { pool: "a" });
  await clusters.addHostNode("neither", { pool: "b" });
  await clusters.addHostNode("used", { pool: "b" });
  await clusters.addHostPod("used");
}

describe("the tenant's nodes", () => {
  it("are those that vCluster's values select", async () => {
    await addThreeNodes();
    await addStaleNode();
    await clusters.startSyncer(
      "sync: {fromHost: {nodes: {enabled: true, selector: {labels: {pool: a}}}}}\ngracePeriod: 200ms",
    );
    await expect.poll(listNodeNames).toEqual(["matching"]);
    expect((await getNode("matching"))?.status?.capacity?.cpu).toBe("4");
  });

  it("converge when the mode changes, and those that stay are not written to", async () => {
    await addThreeNodes();
    const first = await clusters.startSyncer({ mode: "all" });
    const settled = async () => (await tenant.client.list(Nodes)).filter(({ spec }) => !spec?.taints);
    await expect.poll(settled).toHaveLength(3);
    const [matching, , used] = await settled();
    await first.stop();

    const second = await clusters.startSyncer({ mode: "selector-and-used", nodeSelector: "pool=a" });
    await expect.poll(settled).toEqual([matching, used]);
    await second.stop();

    await clusters.startSyncer({ mode: "fake" });
    await expect
      .poll(settled)
      .toMatchObject([{ metadata: { uid: used?.metadata.uid }, status: { capacity: { cpu: "16" } } }]);
    expect(JSON.stringify(await settled())).not.toMatch(/pool|nvidia|6\.1\.0/);
  });

  it("follow the selector as host nodes are labelled and deleted", async () => {
    await addThreeNodes();
    await clusters.startSyncer({ mode: "selector", nodeSelector: "pool=a", gracePeriod: "1h" });
    await host.client.patch(Nodes, { name: "neither" }, { metadata: { labels: { pool: "a" } } });
    await expect.poll(listNodeNames).toEqual(["matching", "neither"]);
    await host.client.patch(Nodes, { name: "matching" }, { metadata: { labels: { pool: null } } });
    await host.client.delete(Nodes, { name: "neither" });
    await expect.poll(listNodeNames).toEqual([]);
  });

  it("can have any legal name, and each has a Service for as long as it is shown", async () => {
    const names = ["1", "ip-10-0-0-1.eu-west-1.compute.internal", `${"long-name.".repeat(25)}abc`];
    await clusters.startSyncer({ kubeletProxy: { byIP: true } });
    const pods = await Promise.all(names.map((name) => clusters.addHostPod(name)));
    await expect.poll(listNodeNames).toEqual(names);
    const addresses = async () =>
      (await host.client.list(Services, { namespace: "team-a" })).map(({ spec }) => spec?.clusterIP);
    const shown = (await tenant.client.list(Nodes)).map(({ status }) => status?.addresses?.[0]?.address);
    expect(new Set(shown)).toEqual(new Set(await addresses()));
    expect(new Set(shown).size).toBe(3);

    for (const { metadata } of pods) await host.client.delete(Pods, metadata);
    await expect.poll(addresses).toEqual([]);
  });
});

describe("a node is used", () => {
  it("by a pod in either cluster, finished or not, until that is deleted", async () => {
    const pods = [await clusters.addHostPod("by-host"), await clusters.addTenantPod("by-tenant")];
    await host.client.patch(Pods, pods[0]!.metadata, { status: { phase: "Succeeded" } }, { subresource: "status" });
    await tenant.client.patch(Pods, pods[1]!.metadata, { status: { phase: "Failed" } }, { subresource: "status" });
    await clusters.startSyncer();
    await expect.poll(listNodeNames).toEqual(["by-host", "by-tenant"]);
    await Promise.all([host.client.delete(Pods, pods[0]!.metadata), tenant.client.delete(Pods, pods[1]!.metadata)]);
    await expect.poll(listNodeNames).toEqual([]);
  });

  it("by no DaemonSet's pod, and no pod of another vCluster", async () => {
    const owner = { apiVersion: "apps/v1", kind: "DaemonSet", name: "agent", uid: "1" };
    await clusters.addTenantPod("daemon", { ownerReferences: [owner] });
    await clusters.addHostPod("daemon", { annotations: { "vcluster.loft.sh/owner-set-kind": "DaemonSet" } });
    await clusters.addHostPod("other-name", { labels: { "vcluster.loft.sh/managed-by": "team-b" } });
    await clusters.addHostPod("other-namespace", { namespace: "team-b" });
    await addStaleNode();
    await clusters.startSyncer();
    await expect.poll(() => getNode("zz-stale")).toBeUndefined();
    expect(await listNodeNames()).toEqual([]);
  });

  it("for the grace period after its last pod", async () => {
    await clusters.startSyncer({ gracePeriod: "1h" });
    const pod = await clusters.addHostPod("idle");
    await expect.poll(listNodeNames).toEqual(["idle"]);
    await host.client.delete(Pods, pod.metadata);
    await clusters.addHostPod("later");
    await expect.poll(listNodeNames).toEqual(["idle", "later"]);
  });
});

describe("the syncer deletes", () => {
  it("no Node of someone else's, and writes to none, even under a host node's name", async () => {
    await clusters.addHostNode("taken");
    const others = [
      await tenant.client.create(Nodes, {
        metadata: { name: "plugin", labels: { "vcluster.loft.sh/controlled-by": "x" } },
      }),
      await tenant.client.create(Nodes, { metadata: { name: "taken" } }),
      await tenant.client.create(Nodes, { metadata: { name: "virtual-kubelet" } }),
    ];
    await addStaleNode();
    await clusters.startSyncer({ mode: "all" });
    await expect.poll(() => tenant.client.list(Nodes)).toEqual(others);
  });

  it("nothing while the host cannot confirm that a node is unused", async () => {
    const link = await linkTo(host);
    const syncer = await clusters.startSyncer({}, { kubeconfig: link.kubeconfig });
    const pod = await clusters.addTenantPod("cut-off");
    await expect.poll(listNodeNames).toEqual(["cut-off"]);
    link.cut();
    await tenant.client.delete(Pods, pod.metadata);
    await expect.poll(() => syncer.log()).toContain("keeping a node that cannot be checked");
    expect(await listNodeNames()).toEqual(["cut-off"]);
    link.restore();
    await expect.poll(listNodeNames).toEqual([]);
  });

  it("nothing while it may not read the host's nodes", async () => {
    await addStaleNode();
    const kubeconfig = host.writeKubeconfig({
      token: await host.createToken({ namespace: "team-a", name: "default" }),
    });
    const options = { kubeconfig, tenantKubeconfig: tenant.kubeconfig, flags: ["--no-leader-elect"] };
    const syncer = await lab.launchService("node-syncer", { ...options, config: { mode: "all" } });
    await expect.poll(() => syncer.log().match(/forbidden/g)?.length).toBeGreaterThan(3);
    expect([await listNodeNames(), (await syncer.get("/readyz")).ok]).toEqual([["zz-stale"], false]);
    await syncer.stop();
  });
});
