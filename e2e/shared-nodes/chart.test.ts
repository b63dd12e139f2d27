import { installSyncer, installWebhook, resolveInRepository } from "@nodeyard/lab";
import { ClusterRoles, Deployments, PlacementPolicies } from "@nodeyard/types";
import { beforeEach, describe, expect, it } from "vitest";
import { parseAllDocuments } from "yaml";
import { labForFile } from "../support/lab.ts";
import { admit, buildPod } from "../support/placement.ts";
import { SharedClusters } from "../support/shared-nodes.ts";

const lab = await labForFile();
const [host, tenant] = await Promise.all([
  lab.addCluster("host", { kind: "api-only" }),
  lab.addCluster("tenant", { kind: "api-only" }),
]);
await host.addNamespace("team-a", { "pod-security.kubernetes.io/enforce": "restricted" });
await host.addNamespace("team-b");
const clusters = new SharedClusters(lab, host, tenant);
beforeEach(() => clusters.clear());

async function render(values: string) {
  const args = [
    "template",
    "x",
    resolveInRepository("charts/node-syncer"),
    "-n",
    "team-a",
    "--values=-",
    "--no-hooks",
    "--set=image.registry=r",
  ];
  return parseAllDocuments(await host.helm(args, values))
    .map((document) => document.toJS())
    .filter(Boolean);
}

async function listClusterResources(values: string): Promise<string[]> {
  const role = (await render(values)).find(({ kind }) => kind === "ClusterRole");
  return role?.rules.flatMap(({ resources }: { resources: string[] }) => resources) ?? [];
}

describe("node-syncer's chart", () => {
  it("runs fake mode with the proxy off without any ClusterRole", async () => {
    const options = await installSyncer(host, tenant, "team-b", { kubeletProxy: { enabled: false } });
    expect(await host.client.list(ClusterRoles, { labelSelector: "app.kubernetes.io/part-of=nodeyard" })).toEqual([]);
    const syncer = await clusters.startSyncer({}, { ...options, flags: [] });
    await clusters.addHostPod("n1", { namespace: "team-b", labels: { "vcluster.loft.sh/managed-by": "team-b" } });
    await expect.poll(clusters.listNodeNames).toEqual(["n1"]);
    expect(syncer.log()).not.toMatch(/"level":"(warn|error)"/);
  });

  it.each([
    ["kubeletProxy: {enabled: false}\nfollowHostNodes: true", ["nodes"]],
    ["kubeletProxy: {enabled: false}\nmode: all\nsubtractOtherPods: true", ["nodes", "pods"]],
    ["{}", ["nodes", "nodes/stats", "nodes/metrics"]],
    ["kubeletProxy: {upstream: APIServer}", ["nodes", "nodes/proxy"]],
  ])("with %j grants %j on the whole host", async (values, resources) =>
    expect(await listClusterResources(values)).toEqual(resources),
  );

  it("in selector mode creates the policy that enforces it, which says so until a webhook serves it", async () => {
    await clusters.addHostNode("n1", { pool: "a", gpu: "true" });
    const values = { sync: { fromHost: { nodes: { enabled: true, selector: { labels: { pool: "a", gpu: true } } } } } };
    await clusters.startSyncer({}, { ...(await installSyncer(host, tenant, "team-a", values)), flags: [] });
    await expect.poll(clusters.listNodeNames).toEqual(["n1"]);
    const status = async () => (await host.client.get(PlacementPolicies, { name: "team-a.team-a" }))?.status;
    expect(await status()).toMatchObject({
      phase: "Pending",
      message: expect.stringContaining("No placement-webhook"),
    });

    await (await installWebhook(lab, host, {})).start();
    await expect.poll(status).toMatchObject({ phase: "Available", matchingNodes: 1 });
    // The namespace admits only restricted pods, so this also proves that of the chart's.
    const { spec } = (await host.client.get(Deployments, { namespace: "team-a", name: "node-syncer-team-a" }))!;
    const admitAndGetSelector = async (labels = {}) =>
      (await admit(host, buildPod("team-a", spec?.template.spec, { labels }))).spec?.nodeSelector;
    await expect
      .poll(() => admitAndGetSelector({ "vcluster.loft.sh/managed-by": "team-a" }))
      .toEqual({ pool: "a", gpu: "true" });
    expect(await admitAndGetSelector(spec?.template.metadata?.labels)).toBeUndefined();
  });

  it("confines the pods of a tenant with fake nodes, as vCluster did", async () => {
    await host.addNamespace("team-c");
    const syncer = { extraArgs: ["--node-selector=pool=c", "--enforce-toleration=pool=c:NoSchedule"] };
    await installSyncer(host, tenant, "team-c", { syncer });
    const pod = () => buildPod("team-c", {}, { labels: { "vcluster.loft.sh/managed-by": "team-c" } });
    await expect
      .poll(async () => (await admit(host, pod())).spec)
      .toMatchObject({
        nodeSelector: { pool: "c" },
        tolerations: expect.arrayContaining([{ key: "pool", operator: "Equal", value: "c", effect: "NoSchedule" }]),
      });
  });
});
