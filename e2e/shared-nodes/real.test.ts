import { createAuditLog, NODE_WRITES } from "@nodeyard/lab";
import { findCondition, Nodes, Pods } from "@nodeyard/types";
import { beforeEach, describe, expect, it } from "vitest";
import { labForFile } from "../support/lab.ts";
import { buildReadyStatus, SharedClusters } from "../support/shared-nodes.ts";

const lab = await labForFile();
const audit = createAuditLog(lab, NODE_WRITES);
const [host, tenant] = await Promise.all([
  lab.addCluster("host", { kind: "api-only" }),
  lab.addCluster("tenant", { kind: "api-only", apiServerFlags: audit.apiServerFlags }),
]);
await host.addNamespace("team-a");
const clusters = new SharedClusters(lab, host, tenant);
beforeEach(() => clusters.clear());

const N1 = { name: "n1" };
const STATUS = { subresource: "status" };
const getN1 = async () => (await clusters.getNode("n1"))!;
const taint = (key: string, value?: string) => ({ key, value, effect: "NoSchedule" });
const getTaints = async () => (await getN1()).spec?.taints ?? [];
const getLabels = async () => (await getN1()).metadata.labels;

describe("a real node", () => {
  it("has the host's labels, annotations, taints and status, and follows changes and removals", async () => {
    const spec = { taints: [taint("a", "1"), taint("b")], providerID: "aws:///i-123" };
    await clusters.addHostNode("n1", { zone: "x", old: "1" }, { annotations: { note: "1" }, spec });
    await clusters.startSyncer({ mode: "all" });
    await expect.poll(getN1).toMatchObject({
      metadata: { labels: { zone: "x", old: "1" }, annotations: { note: "1" } },
      spec: { taints: [{ key: "a", value: "1" }, { key: "b" }] },
      status: { capacity: { cpu: "4" }, nodeInfo: { kernelVersion: "6.1.0-host" } },
    });
    expect(JSON.stringify(await getN1())).not.toMatch(/other-tenant|i-123|192\.0\.2\.7/);

    await host.client.patch(Nodes, N1, {
      metadata: { labels: { zone: "y", old: null }, annotations: { note: null } },
      spec: { taints: [taint("a", "2")] },
    });
    await expect.poll(getLabels).toEqual({ zone: "y", "vcluster.loft.sh/controlled-by": "nodeyard" });
    expect(await getTaints()).toEqual([taint("a", "2")]);
    expect((await getN1()).metadata.annotations).not.toHaveProperty("note");
  });

  it("can show its images and its own address", async () => {
    await clusters.addHostNode("n1");
    await clusters.startSyncer({ mode: "all", copy: { images: true, hostAddress: true } });
    await expect
      .poll(async () => (await getN1()).status)
      .toMatchObject({
        images: [{ names: ["registry.example/other-tenant:1"] }],
        addresses: [
          { type: "Hostname", address: "n1.nodes.nodeyard.internal" },
          { type: "ExternalIP", address: "192.0.2.7" },
        ],
      });
  });

  it("keeps the tenant's labels, taints and cordon, which never reach the host", async () => {
    await clusters.addHostNode("n1", { zone: "x" });
    await clusters.startSyncer({ mode: "all" });
    await expect.poll(getTaints).toEqual([]);
    const before = await host.client.get(Nodes, N1);
    await tenant.kubectl(["cordon", "n1"]);
    await tenant.kubectl(["taint", "node", "n1", "mine:NoSchedule"]);
    await tenant.kubectl(["label", "node", "n1", "--overwrite", "mine=1", "zone=forged"]);
    await expect.poll(getLabels).toMatchObject({ mine: "1", zone: "x" });
    expect(await host.client.get(Nodes, N1)).toEqual(before);

    for (const isCordoned of [true, false]) {
      const spec = { unschedulable: isCordoned, taints: isCordoned ? [taint("drain")] : null };
      await host.client.patch(Nodes, N1, { spec });
      await expect.poll(getTaints).toEqual([taint("mine"), ...(spec.taints ?? [])]);
    }
    expect((await getN1()).spec?.unschedulable).toBe(true);
  });

  it("turns NotReady when the host's dies, and Ready when that is back", async () => {
    await clusters.addHostNode("n1");
    await clusters.startSyncer({ mode: "all" });
    const state = async () => [findCondition(await getN1(), "Ready")?.status, await getTaints()];
    for (const [status, taints] of [
      ["Unknown", [taint("node.kubernetes.io/unreachable")]],
      ["True", []],
    ] as const) {
      await host.client.patch(Nodes, N1, { status: buildReadyStatus(status) }, STATUS);
      await host.client.patch(Nodes, N1, { spec: { taints: [...taints] } });
      await expect.poll(state).toEqual([status, taints]);
    }
  });

  it("offers only what other pods leave of every resource, down to zero", async () => {
    await clusters.addHostNode("n1");
    await clusters.startSyncer({ mode: "all", subtractOtherPods: true });
    const allocatable = async () => (await getN1()).status?.allocatable;
    await clusters.addHostPod("n1", {}, { cpu: "1" });
    const other = await clusters.addHostPod(
      "n1",
      { namespace: "default" },
      { cpu: "1500m", memory: "1Gi", "nvidia.com/gpu": "1" },
    );
    await expect.poll(allocatable).toEqual({ cpu: "2500m", memory: "7Gi", pods: "2", "nvidia.com/gpu": "1" });

    for (let i = 0; i < 3; i++) await clusters.addHostPod("n1", { labels: {} }, { cpu: "1", "nvidia.com/gpu": "1" });
    await expect.poll(allocatable).toEqual({ cpu: "0", memory: "7Gi", pods: "0", "nvidia.com/gpu": "0" });
    await host.client.patch(Pods, other.metadata, { status: { phase: "Succeeded" } }, STATUS);
    await expect.poll(allocatable).toMatchObject({ cpu: "1", memory: "8Gi" });
  });

  it("is repaired when vCluster finishes creating the fake one that was adopted", async () => {
    await clusters.addHostNode("n1", {}, { spec: { taints: [taint("gpu")] } });
    const labels = { "vcluster.loft.sh/fake-node": "true", "kubernetes.io/hostname": "fake-n1" };
    const { metadata } = await tenant.client.create(Nodes, { metadata: { ...N1, labels } });
    await clusters.startSyncer({ mode: "all" });
    const expected = {
      metadata: { uid: metadata.uid },
      spec: { taints: [{ key: "gpu" }] },
      status: { capacity: { cpu: "4" } },
    };
    await expect.poll(getN1).toMatchObject(expected);

    await tenant.client.patch(Nodes, N1, { status: { capacity: { cpu: "16" } } }, STATUS);
    await tenant.client.patch(Nodes, N1, { spec: { taints: null } });
    await expect.poll(getN1).toMatchObject(expected);
  });

  it("takes two writes to create, one for a label, and none for a heartbeat", async () => {
    audit.clear();
    const writes = () => audit.listEvents("nodeyard-node-syncer").map(({ verb }) => verb);
    await clusters.addHostNode("n1");
    await clusters.startSyncer({ mode: "all" });
    await expect.poll(getTaints).toEqual([]);
    for (let second = 10; second < 30; second++) {
      await host.client.patch(Nodes, N1, { status: buildReadyStatus("True", `2026-01-01T00:00:${second}Z`) }, STATUS);
    }
    await host.client.patch(Nodes, N1, { metadata: { labels: { seen: "yes" } } });
    await expect.poll(getLabels).toHaveProperty("seen");
    await expect.poll(writes).toEqual(["create", "patch", "patch"]);
  });
});
