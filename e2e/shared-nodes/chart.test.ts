import { inRepository, installSyncer, installWebhook } from "@nodeyard/lab";
import { parseConfig, sharedNodesOf, sharedNodesSchema } from "@nodeyard/service";
import { ClusterRoles, Deployments, PlacementPolicies } from "@nodeyard/types";
import { beforeEach, describe, expect, it } from "vitest";
import { parseAllDocuments } from "yaml";
import { labForFile } from "../support/lab.ts";
import { admit, podIn } from "../support/placement.ts";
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
    inRepository("charts/node-syncer"),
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

async function rightsOnCluster(values: string): Promise<string[]> {
  const role = (await render(values)).find(({ kind }) => kind === "ClusterRole");
  return role?.rules.flatMap(({ resources }: { resources: string[] }) => resources) ?? [];
}

describe("node-syncer's chart", () => {
  it("runs fake mode with the proxy off without any ClusterRole", async () => {
    const options = await installSyncer(host, tenant, "team-b", { kubeletProxy: { enabled: false } });
    expect(await host.client.list(ClusterRoles, { labelSelector: "app.kubernetes.io/part-of=nodeyard" })).toEqual([]);
    const syncer = await clusters.startSyncer({}, { ...options, flags: [] });
    await clusters.addHostPod("n1", { namespace: "team-b", labels: { "vcluster.loft.sh/managed-by": "team-b" } });
    await expect.poll(clusters.nodeNames).toEqual(["n1"]);
    expect(syncer.log()).not.toMatch(/"level":"(warn|error)"/);
  });

  it.each([
    ["kubeletProxy: {enabled: false}\nfollowHostNodes: true", ["nodes"]],
    ["kubeletProxy: {enabled: false}\nmode: all\nsubtractOtherPods: true", ["nodes", "pods"]],
    ["{}", ["nodes", "nodes/stats", "nodes/metrics"]],
    ["kubeletProxy: {upstream: APIServer}", ["nodes", "nodes/proxy"]],
  ])("with %j grants %j on the whole host", async (values, rights) =>
    expect(await rightsOnCluster(values)).toEqual(rights),
  );

  it.each([
    "{}",
    "mode: selector\nnodeSelector: {pool: a}",
    "sync: {nodes: {enabled: true}}",
    "sync: {nodes: {enabled: true}}\nnodeSelector: pool=a",
    "sync: {nodes: {enabled: false, nodeSelector: pool=a}}",
    "sync: {nodes: {enabled: true, syncAllNodes: true, nodeSelector: pool=a}}",
    "sync: {nodes: {enabled: true, nodeSelector: pool=a}}\nsyncer: {extraArgs: [--enforce-node-selector=false]}",
    "sync: {nodes: {enabled: true}}\nsyncer: {extraArgs: [--node-selector, pool=a, '--enforce-toleration=a,b:NoExecute']}",
    "sync: {nodes: {enabled: true}}\nsyncer: {extraArgs: [--sync-all-nodes, --node-selector=pool=a]}",
    "sync: {fromHost: {nodes: {enabled: true, selector: {labels: {gpu: true}}}}, toHost: {pods: {enforceTolerations: [a]}}}",
  ])("reads %j as the services do", async (values) => {
    const objects = await render(`${values === "{}" ? "" : values}\nkubeletProxy: {enabled: false}`);
    const find = (wanted: string) => objects.find(({ kind }) => kind === wanted);
    const read = (text: string) => sharedNodesOf(parseConfig("values", text, { schema: sharedNodesSchema }), "team-a");
    const { mode, nodeSelector, tolerations } = read(atob(find("Secret").data["values.yaml"]));
    const { spec } = find("PlacementPolicy") ?? {};
    const enforced = spec && read(JSON.stringify({ nodeSelector: spec.nodeSelector, tolerations: spec.tolerations }));

    expect(!!find("ClusterRole")).toBe(mode !== "fake");
    expect(enforced && [enforced.nodeSelector, enforced.tolerations]).toEqual(
      mode === "selector" ? [nodeSelector, tolerations] : undefined,
    );
  });

  it("in selector mode makes the policy that enforces it, which says so until a webhook serves it", async () => {
    await clusters.addHostNode("n1", { pool: "a", gpu: "true" });
    const values = { sync: { fromHost: { nodes: { enabled: true, selector: { labels: { pool: "a", gpu: true } } } } } };
    await clusters.startSyncer({}, { ...(await installSyncer(host, tenant, "team-a", values)), flags: [] });
    await expect.poll(clusters.nodeNames).toEqual(["n1"]);
    const status = async () => (await host.client.get(PlacementPolicies, { name: "team-a.team-a" }))?.status;
    expect(await status()).toMatchObject({
      phase: "Pending",
      message: expect.stringContaining("No placement-webhook"),
    });

    await (await installWebhook(lab, host, {})).start();
    await expect.poll(status).toMatchObject({ phase: "Available", matchingNodes: 1 });
    // The namespace admits only restricted pods, so this also proves that of the chart's.
    const { spec } = (await host.client.get(Deployments, { namespace: "team-a", name: "node-syncer-team-a" }))!;
    const selectorFor = async (labels = {}) =>
      (await admit(host, podIn("team-a", spec?.template.spec, { labels }))).spec?.nodeSelector;
    await expect
      .poll(() => selectorFor({ "vcluster.loft.sh/managed-by": "team-a" }))
      .toEqual({ pool: "a", gpu: "true" });
    expect(await selectorFor(spec?.template.metadata?.labels)).toBeUndefined();
  });
});
