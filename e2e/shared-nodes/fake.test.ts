import { findCondition, isConditionTrue, Leases, Nodes, Pods } from "@nodeyard/types";
import { beforeEach, describe, expect, it } from "vitest";
import { labForFile } from "../support/lab.ts";
import { buildReadyStatus, SharedClusters } from "../support/shared-nodes.ts";

const lab = await labForFile();
const [host, tenant] = await Promise.all([
  lab.addCluster("host", { kind: "api-only" }),
  // Like a vCluster with a scheduler, it has a node controller. This one gives up after one missed heartbeat.
  lab.addCluster("tenant", {
    kind: "virtual",
    controllerManagerFlags: { controllers: "*,-nodeipam", "node-monitor-grace-period": "15s" },
  }),
]);
await host.addNamespace("team-a");
const clusters = new SharedClusters(lab, host, tenant);
const { getNode } = clusters;
beforeEach(() => clusters.clear());

const getReadyStatus = async (name: string) => findCondition((await getNode(name))!, "Ready")?.status;

describe("a fake node", () => {
  it("stays Ready and untainted for longer than the tenant's node controller waits for a heartbeat", async () => {
    await clusters.startSyncer();
    await clusters.addHostPod("used");
    await expect
      .poll(() => getNode("used"))
      .toSatisfy((node) => !!node && isConditionTrue(node, "Ready") && !node.spec.taints);
    const first = (await getNode("used"))!;

    await tenant.client.create(Nodes, { metadata: { name: "silent" }, status: buildReadyStatus("True") });
    await expect.poll(() => getReadyStatus("silent")).toBe("Unknown");
    const last = (await getNode("used"))!;
    expect([last.status, last.spec?.taints]).toEqual([first.status, undefined]);
    const lease = await tenant.client.get(Leases, { namespace: "kube-node-lease", name: "used" });
    expect(lease?.metadata.ownerReferences).toMatchObject([{ uid: first.metadata.uid }]);
  });

  it("has nothing of the host's node but the name and the platform", async () => {
    await clusters.addHostNode(
      "n1",
      { rack: "secret-rack" },
      { spec: { taints: [{ key: "secret", effect: "NoSchedule" }] } },
    );
    await clusters.startSyncer();
    await Promise.all(["n1", "n2"].map((name) => clusters.addHostPod(name)));
    await expect.poll(clusters.listNodeNames).toEqual(["n1", "n2"]);
    const [real, withoutHostNode] = await tenant.client.list(Nodes);
    expect(JSON.stringify(real)).not.toMatch(/secret|192\.0\.2|6\.1\.0|other-tenant|nvidia/);
    expect(real?.status?.capacity).toEqual(withoutHostNode?.status?.capacity);
    // A pod that copies this label into its selector must find the host's node.
    expect(real?.metadata.labels?.["kubernetes.io/hostname"]).toBe("n1");
    expect(real?.metadata.labels).toMatchObject({ "kubernetes.io/arch": "arm64", "beta.kubernetes.io/arch": "arm64" });
    const { gitVersion } = await tenant.client.json<{ gitVersion: string }>({ method: "GET", path: "/version" });
    expect(real?.status?.nodeInfo).toMatchObject({ architecture: "arm64", kubeletVersion: gitVersion });
    expect(Object.values(withoutHostNode!.status!.nodeInfo!)).not.toContain("");
  });

  it("follows the host node's readiness and deletion, and is deleted with its last pod", async () => {
    await clusters.addHostNode("n1");
    await clusters.startSyncer();
    const pod = await clusters.addHostPod("n1");
    await expect.poll(() => getReadyStatus("n1")).toBe("True");
    for (const status of ["False", "True"]) {
      await host.client.patch(Nodes, { name: "n1" }, { status: buildReadyStatus(status) }, { subresource: "status" });
      await expect.poll(() => getReadyStatus("n1")).toBe(status);
    }
    await host.client.delete(Nodes, { name: "n1" });
    await expect.poll(() => getReadyStatus("n1")).toBe("Unknown");
    await host.client.delete(Pods, pod.metadata);
    await expect.poll(clusters.listNodeNames).toEqual([]);
  });

  it("that vCluster created first is adopted, and keeps what the tenant added", async () => {
    const taints = [{ key: "mine", effect: "NoSchedule" }];
    const { metadata } = await tenant.client.create(Nodes, {
      metadata: { name: "raced", labels: { "vcluster.loft.sh/fake-node": "true" } },
      spec: { taints },
    });
    await clusters.addTenantPod("raced");
    await clusters.startSyncer();
    await expect
      .poll(() => getNode("raced"))
      .toMatchObject({
        metadata: { uid: metadata.uid, labels: { "vcluster.loft.sh/controlled-by": "nodeyard" } },
        spec: { taints },
      });
    expect((await getNode("raced"))?.metadata.labels).not.toHaveProperty(["vcluster.loft.sh/fake-node"]);
  });
});
