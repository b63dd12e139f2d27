import { checkServerIdentity as verify } from "node:tls";
import { installSyncer, issueClientCertificate } from "@nodeyard/lab";
import {
  CertificateSigningRequests,
  ClusterRoleBindings,
  ClusterRoles,
  Nodes,
  type Pod,
  ServiceAccounts,
} from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { createUniqueName, labForFile } from "../support/lab.ts";
import { buildReadyStatus, callKubelet, SharedClusters } from "../support/shared-nodes.ts";

const lab = await labForFile();
const clusters = await SharedClusters.start(lab);
const { host, tenant } = clusters;

// The keys of k3k, which records no UID.
const podMapping = {
  selector: "k3k.io/clusterName=team-a",
  nameAnnotation: "k3k.io/name",
  namespaceAnnotation: "k3k.io/namespace",
};
const options = await installSyncer(host, tenant, "team-a", {
  mode: "selector-and-used",
  nodeSelector: "pool=a",
  podMapping,
});
const [proxy] = await Promise.all([lab.startKubeletProxy(options), lab.startService("node-syncer", options)]);

// Nothing listens on the kubelets' port, which is one of the lab's.
const addresses = [{ type: "InternalIP", address: "127.0.0.1" }];
const status = { addresses, daemonEndpoints: { kubeletEndpoint: { Port: await lab.port() } } };
await clusters.addHostNode("n1.example.org", { pool: "a" }, { status });
await clusters.addHostNode("n2", { pool: "a" }, { status: { ...status, ...buildReadyStatus("False") } });
await clusters.addHostNode("hidden", { pool: "b" }, { status });

async function addPod(nodeName: string, name: string, cluster = "team-a"): Promise<Pod> {
  const annotations = { "k3k.io/name": name, "k3k.io/namespace": "default", "example.org/token": "host-secret" };
  await clusters.addHostPod(nodeName, { labels: { "k3k.io/clusterName": cluster }, annotations });
  return clusters.addTenantPod(nodeName, { name });
}
const web = await addPod("n1.example.org", "web");
await addPod("n2", "elsewhere");
// The tenant can create a pod of any name in its own cluster.
await addPod("n1.example.org", "neighbours", "team-b");

const ca = tenant.authority.cert;
const admin = await issueClientCertificate(tenant.authority, "admin", "system:masters");
const getAddress = async (name: string, type = "Hostname") =>
  (await clusters.getNode(name))!.status!.addresses!.find((address) => address.type === type)!.address;

async function call(path: string, caller: object = admin, node = "n1.example.org") {
  return callKubelet(proxy.port, await getAddress(node), path, { ca, ...caller });
}

const getStatus = async (...args: Parameters<typeof call>) => (await call(...args)).status;

async function createAccount(rule: object) {
  const metadata = { namespace: "default", name: createUniqueName("scraper") };
  await tenant.client.create(ServiceAccounts, { metadata });
  await tenant.client.create(ClusterRoles, { metadata, rules: [{ apiGroups: [""], verbs: ["get"], ...rule }] });
  await tenant.client.create(ClusterRoleBindings, {
    metadata,
    roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: metadata.name },
    subjects: [{ kind: "ServiceAccount", ...metadata }],
  });
  return { headers: { Authorization: `Bearer ${await tenant.createToken(metadata)}` } };
}

describe("kubelet-proxy", () => {
  it("answers under each node's hostname and Service address, with a certificate from the tenant's CA", async () => {
    for (const type of ["Hostname", "InternalIP"]) {
      const health = async (name: string) => {
        const address = await getAddress(name, type);
        const identity = {
          ca,
          ...admin,
          servername: "",
          checkServerIdentity: (_: string, peer: never) => verify(address, peer),
        };
        return (await callKubelet(proxy.port, address, "/healthz", identity as never)).status;
      };
      await expect.poll(() => Promise.all(["n1.example.org", "n2"].map(health))).toEqual([200, 500]);
    }
    await expect.poll(() => tenant.client.list(CertificateSigningRequests)).toEqual([]);
  });

  it("lists the tenant's own objects for its pods on that node, found by the configured keys", async () => {
    await expect.poll(async () => JSON.parse((await call("/pods")).text).items).toEqual([web]);
    expect(JSON.parse((await call("/runningpods/")).text).items).toEqual([]);
  });

  it("opens no stream to a neighbour's pod, though the tenant has one of that name", async () => {
    expect(await getStatus("/containerLogs/default/neighbours/app")).toBe(404);
    expect(await getStatus("/containerLogs/default/web/injected")).toBe(404);
  });

  it("treats a node that the tenant may not see like one that does not exist, even if the tenant creates the Node", async () => {
    await tenant.client.create(Nodes, { metadata: { name: "hidden" } });
    const ask = (name: string) =>
      callKubelet(proxy.port, `${name}.nodes.nodeyard.internal`, "/healthz", { ca, ...admin });
    const [hidden, absent] = await Promise.all([ask("hidden"), ask("absent")]);
    expect([hidden.status, hidden.text]).toEqual([404, absent.text]);
  });

  it("rejects a caller that the tenant does not know", async () => {
    const hostToken = await host.createToken({ namespace: "team-a", name: "node-syncer-team-a" });
    const unknownCallers = [
      {},
      { headers: { Authorization: "Bearer nonsense" } },
      { headers: { Authorization: `Bearer ${hostToken}` } },
      await issueClientCertificate(host.authority, "admin", "system:masters"),
    ];
    for (const caller of unknownCallers) expect(await getStatus("/healthz", caller)).toBe(401);
    expect(proxy.log()).not.toContain(hostToken);
  });

  it("grants what the tenant's RBAC grants, by subresource and node", async () => {
    const caller = await createAccount({ resources: ["nodes/healthz"], resourceNames: ["n1.example.org"] });
    await expect.poll(() => getStatus("/healthz", caller)).toBe(200);
    expect(await getStatus("/healthz", caller, "n2")).toBe(403);
    expect((await call("/stats/summary", caller)).text).toMatch(/needs permission to get nodes\/stats/);
    expect(await getStatus("/healthz", await issueClientCertificate(tenant.authority, "nobody"))).toBe(403);
  });

  it("opens no shell for a read-only user", async () => {
    const { headers } = await createAccount({ resources: ["nodes/proxy"] });
    await expect.poll(() => getStatus("/pods", { headers })).toBe(200);
    const upgrade = { headers: { ...headers, Connection: "Upgrade", Upgrade: "websocket" } };
    expect((await call("/exec/default/web/app?command=sh", upgrade)).text).toMatch(/permission to create nodes\/proxy/);
  });

  it("refuses any other path, even to an administrator", async () => {
    expect(await getStatus("/metrics/../configz")).toBe(403);
  });

  it("says which format it has when the caller accepts only another", async () => {
    const response = await call("/metrics", { ...admin, headers: { Accept: "application/vnd.google.protobuf" } });
    expect([response.status, response.text]).toEqual([406, expect.stringContaining("text/plain")]);
  });

  it("reveals the host's address only in its log when a kubelet does not answer", async () => {
    const response = await call("/metrics");
    expect([response.status, response.text]).toEqual([502, expect.not.stringContaining("127.0.0.1")]);
    await expect.poll(() => proxy.log()).toContain("ECONNREFUSED");
    expect(proxy.log()).not.toContain("host-secret");
  });
});
