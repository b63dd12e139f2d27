import { createHash } from "node:crypto";
import { AutoNodesEnvironment } from "@nodeyard/lab";
import { ClusterRoleBindings, ConfigMaps, findCondition, readSecretText, Secrets } from "@nodeyard/types";
import { expect, it } from "vitest";
import { listNodeClaims, poolsConfig, small } from "../support/auto-nodes.ts";
import { labForFile } from "../support/lab.ts";

const lab = await labForFile();
const env = await AutoNodesEnvironment.start(lab);
const { tenant, cloud } = env;
await env.applyProvider("workers", [small]);
cloud.behaviours.set("workers", () => ({ staysOff: true }));
const message = async () => (await env.getClassStatus("workers"))?.message;

it("claims no machine while the tenant lacks what kubeadm needs, and says what", async () => {
  const [config, binding] = [
    { namespace: "kube-system", name: "kubelet-config" },
    { name: "lab:system:node-bootstrapper" },
  ];
  const [storedConfig, storedBinding] = await Promise.all([
    tenant.client.get(ConfigMaps, config),
    tenant.client.get(ClusterRoleBindings, binding),
  ]);
  await Promise.all([tenant.client.delete(ConfigMaps, config), tenant.client.delete(ClusterRoleBindings, binding)]);
  await env.deploy("workers");
  await env.startShim(poolsConfig({ workers: {} }));
  await expect.poll(message).toContain("kube-system/kubelet-config does not exist");
  await tenant.client.create(ConfigMaps, { ...storedConfig, metadata: config });
  await expect.poll(message).toContain("tokens may not request certificates");
  expect(env.listRequestedClaims("workers")).toEqual([]);
  await tenant.client.create(ClusterRoleBindings, { ...storedBinding, metadata: binding });
  await expect.poll(() => env.listRequestedClaims("workers")).toHaveLength(1);
});

it("gives a k3s agent a token of its group, with the hash of the tenant's CA", async () => {
  await env.startShim(poolsConfig({ workers: {} }, { join: { method: "k3s" } }));
  await expect.poll(message).toContain("join.method is k3s. Set that to kubeadm");
  await env.startShim(poolsConfig({ workers: {} }, { join: { method: "k3s", endpoint: "k3s.example:6443" } }));
  await env.deploy("workers", { replicas: 2 });
  await expect.poll(() => cloud.machines.size).toBe(2);
  const [, hash, id] = /K10(\w+)::(\w{6})\./.exec([...cloud.machines.values()][1]!.join.userdata)!;
  expect(hash).toBe(createHash("sha256").update(tenant.authority.cert).digest("hex"));
  const token = await tenant.client.get(Secrets, { namespace: "kube-system", name: `bootstrap-token-${id}` });
  expect(readSecretText(token!, "auth-extra-groups")).toBe("system:bootstrappers:k3s:default-node-token");
});

it.each([
  ["takes no bootstrap tokens", { apiServerFlags: { "enable-bootstrap-token-auth": false } }],
  ["nothing signs cluster-info", { controllerManagerFlags: { controllers: "*" } }],
])("finds out that a tenant %s", async (cause, options) => {
  const other = await lab.addCluster(cause.split(" ")[0]!, options);
  const shim = await lab.startService("karpenter-shim", {
    kubeconfig: env.host.kubeconfig,
    tenantKubeconfig: other.kubeconfig,
    flags: ["--no-leader-elect"],
    config: poolsConfig({ workers: {} }),
  });
  await expect.poll(() => shim.log()).toContain(cause);
  await shim.stop();
});

it("marks a node as drifted when cluster-info names another endpoint than it joined", async () => {
  await env.applyProvider("moved", [small]);
  const moved = { disruption: { consolidateAfter: "Never", budgets: [{ nodes: 0 }] } };
  await env.startShim(poolsConfig({ workers: {}, moved }, { join: { upgradeDelay: "2s" } }));
  await env.deploy("moved");
  await expect.poll(() => env.listPodNodes("moved")).toHaveLength(1);
  const listReasons = async () =>
    (await listNodeClaims(env, "moved")).map((claim) => findCondition(claim, "Drifted")?.reason);
  expect(await listReasons()).toEqual([undefined]);

  const ref = { namespace: "kube-public", name: "cluster-info" };
  const { kubeconfig } = (await tenant.client.get(ConfigMaps, ref))!.data!;
  const data = { kubeconfig: kubeconfig!.replace(tenant.joinPoint.endpoint, `localhost:${tenant.port}`) };
  await tenant.client.patch(ConfigMaps, ref, { data });
  await expect.poll(listReasons).toEqual(["EndpointChanged"]);
});
