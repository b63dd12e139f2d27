// The tenant's kubeconfig points to another cluster: by mistake, or because the tenant was recreated.
import { copyFileSync } from "node:fs";
import { Agent } from "node:https";
import { join } from "node:path";
import { installDefinition } from "@nodeyard/kube";
import { type Cluster, issueClientCertificate } from "@nodeyard/lab";
import { ClusterRoleBindings, Nodes, Pods, ServiceAccounts } from "@nodeyard/types";
import { beforeEach, describe, expect, it, onTestFinished } from "vitest";
import { createFolder, runUninstallCheck } from "../support/cli.ts";
import { createUniqueName, labForFile } from "../support/lab.ts";
import { callKubelet, SharedClusters } from "../support/shared-nodes.ts";

const lab = await labForFile();
const [clusters, other] = await Promise.all([SharedClusters.start(lab), lab.addCluster("other", { kind: "virtual" })]);
const { host, tenant } = clusters;
const others = new SharedClusters(lab, host, other);
beforeEach(async () => {
  await clusters.clear();
  await others.clear();
  await Promise.all(["a", "b"].map((pool) => clusters.addHostNode(`node-${pool}`, { pool })));
});

const POOL_A = { mode: "selector", nodeSelector: "pool=a" };
const WRONG_CLUSTER = "this cluster is not the tenant's";
const listNodes = ({ client }: Cluster) => client.list(Nodes);

/** As the kubelet replaces the file of a Secret. */
function mountKubeconfig(first: Cluster) {
  const path = join(lab.directory, createUniqueName("kubeconfig"));
  const switchTo = ({ kubeconfig }: Cluster) => copyFileSync(kubeconfig, path);
  switchTo(first);
  return { path, switchTo };
}

async function launchSyncer(tenantKubeconfig: string) {
  const syncer = await lab.launchService("node-syncer", {
    kubeconfig: host.kubeconfig,
    tenantKubeconfig,
    namespace: "team-a",
    flags: ["--no-leader-elect"],
    config: { ...POOL_A, gracePeriod: "1ms" },
  });
  onTestFinished(async () => void (await syncer.stop("SIGKILL")));
  return syncer;
}

/** A pod that runs in the cluster, with its copy on the host as team-a's. */
async function addSharedPod(cluster: SharedClusters) {
  const { metadata } = await cluster.addTenantPod("node-a");
  const tenantRef = { name: metadata.name, namespace: metadata.namespace!, uid: metadata.uid! };
  const annotations = Object.entries(tenantRef).map(([key, value]) => [`vcluster.loft.sh/object-${key}`, value]);
  await cluster.addHostPod("node-a", { annotations: Object.fromEntries(annotations) });
}

async function syncOtherTenant() {
  const syncer = await others.startSyncer({ mode: "selector", nodeSelector: "pool=b" }, { namespace: "team-b" });
  await expect.poll(async () => (await others.getNode("node-b"))?.spec).toEqual({});
  await syncer.stop();
  return listNodes(other);
}

describe("node-syncer with a wrong kubeconfig", () => {
  it("leaves another tenant's Nodes alone, also in an uninstall, until the host runs a pod of that cluster for it", async () => {
    const before = await syncOtherTenant();
    const syncer = await launchSyncer(other.kubeconfig);
    await expect.poll(() => syncer.log()).toContain(WRONG_CLUSTER);
    expect(syncer.log()).toMatch(/node-b belongs to the tenant .*team-b\/team-b.*Check tenant.kubeconfigSecret/);
    expect((await syncer.get("/readyz")).status).toBe(503);
    const values = join(createFolder({ values: JSON.stringify(POOL_A) }), "values");
    const flags = [`--kubeconfig=${host.kubeconfig}`, `--tenant-kubeconfig=${other.kubeconfig}`, "--namespace=team-a"];
    expect(await runUninstallCheck("node-syncer", [`--config=${values}`, ...flags])).toBe("");
    expect(await listNodes(other)).toEqual(before);

    await addSharedPod(others);
    await expect.poll(others.listNodeNames).toEqual(["node-a"]);
    await syncer.ready();
  });

  it("writes no Node in a cluster that runs pods of its own", async () => {
    await other.client.create(Nodes, {
      metadata: { name: "node-a", labels: { "vcluster.loft.sh/fake-node": "true" } },
    });
    const { metadata } = await others.addTenantPod("node-a");
    await other.client.patch(Pods, metadata, { status: { phase: "Running" } }, { subresource: "status" });
    const before = await listNodes(other);
    const syncer = await launchSyncer(other.kubeconfig);
    await expect.poll(() => syncer.log()).toContain("it runs pods");
    await syncer.stop();
    expect(await listNodes(other)).toEqual(before);
  });

  it("shows no Node to a cluster that gets machines of its own, while it has none", async () => {
    const auto = await lab.addCluster("auto", { kind: "api-only" });
    const versions = [{ name: "v1", served: true, storage: true, schema: { openAPIV3Schema: { type: "object" } } }];
    await installDefinition(auto.client, {
      metadata: { name: "nodepools.karpenter.sh" },
      spec: { group: "karpenter.sh", names: { kind: "NodePool", plural: "nodepools" }, scope: "Cluster", versions },
    });
    await expect.poll(() => auto.client.text({ method: "GET", path: "/apis" })).toContain("karpenter.sh");
    const syncer = await launchSyncer(auto.kubeconfig);
    await expect.poll(() => syncer.log()).toMatch(/node created|it serves karpenter.sh/);
    await syncer.stop();
    expect(await listNodes(auto)).toEqual([]);
  });

  it("stops when its kubeconfig changes to another tenant's, whatever its caches hold, and resumes when that is undone", async () => {
    const before = await syncOtherTenant();
    await addSharedPod(clusters);
    const kubeconfig = mountKubeconfig(tenant);
    const syncer = await launchSyncer(kubeconfig.path);
    await expect.poll(clusters.listNodeNames).toEqual(["node-a"]);
    kubeconfig.switchTo(other);
    await expect.poll(() => syncer.log()).toContain(WRONG_CLUSTER);
    await clusters.addHostNode("new", { pool: "a" });

    kubeconfig.switchTo(tenant);
    await expect.poll(clusters.listNodeNames, { timeout: 30_000 }).toEqual(["new", "node-a"]);
    expect(await listNodes(other)).toEqual(before);
  });
});

it("kubelet-proxy serves a tenant that was recreated under its new CA, and forgets the callers of the old one", async () => {
  const kubeconfig = mountKubeconfig(tenant);
  const options = { kubeconfig: host.kubeconfig, tenantKubeconfig: kubeconfig.path, namespace: "team-a" };
  const proxy = await lab.startKubeletProxy({ ...options, config: POOL_A });
  const getStatus = async ({ authority }: Cluster, caller: object) =>
    (await callKubelet(proxy.port, "node-a.nodes.nodeyard.internal", "/healthz", { ca: authority.cert, ...caller }))
      .status;
  const issueAdmin = ({ authority }: Cluster) => issueClientCertificate(authority, "admin", "system:masters");

  const metadata = { namespace: "default", name: "scraper" };
  await tenant.client.create(ServiceAccounts, { metadata });
  await tenant.client.create(ClusterRoleBindings, {
    metadata,
    roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "cluster-admin" },
    subjects: [{ kind: "ServiceAccount", ...metadata }],
  });
  const token = { headers: { Authorization: `Bearer ${await tenant.createToken(metadata)}` } };
  const agent = new Agent({ keepAlive: true, rejectUnauthorized: false });
  onTestFinished(() => agent.destroy());
  const connected = { ...(await issueAdmin(tenant)), agent };
  await expect.poll(() => getStatus(tenant, token)).toBe(200);
  expect(await getStatus(tenant, connected)).toBe(200);

  kubeconfig.switchTo(other);
  const newAdmin = await issueAdmin(other);
  await expect.poll(() => getStatus(other, newAdmin), { timeout: 20_000 }).toBe(200);
  expect(await getStatus(other, token)).toBe(401);
  await expect.poll(() => getStatus(tenant, connected)).toBe(401);
});
