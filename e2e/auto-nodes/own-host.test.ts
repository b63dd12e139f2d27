// One cluster is both host and tenant, and the shim has only the account and config of its chart.
import { AutoNodesEnvironment, installRelease } from "@nodeyard/lab";
import { ConfigMaps, Deployments, Secrets } from "@nodeyard/types";
import { expect, it } from "vitest";
import { getNames, listNodeClaims, poolsConfig, SLOWLY, small } from "../support/auto-nodes.ts";
import { labForTest } from "../support/lab.ts";

it("tenant.isHost gives the host itself a node, and deletes it again", { timeout: 300_000 }, async () => {
  const lab = await labForTest();
  const cluster = await lab.addCluster("own");
  const values = poolsConfig({ own: { disruption: { consolidateAfter: "0s" } } }, { tenant: { isHost: true } });
  const release = { namespace: "yard", name: "karpenter-shim-yard" };
  const options = await installRelease(cluster, "karpenter-shim", release, values);
  const env = new AutoNodesEnvironment(lab, cluster, cluster);
  lab.addCloud(cluster);
  await env.applyProvider("own", [small]);
  let shim = await lab.startService("karpenter-shim", options);

  await env.deploy("own");
  await expect.poll(() => env.listPodNodes("own")).toHaveLength(1);
  const claims = await env.listClaims("own");
  expect(await env.listPodNodes("own")).toEqual(getNames(claims));
  const readJoinAs = (account: string) =>
    cluster.kubectl([
      "get",
      `secret/${claims[0]!.spec.joinSecretRef.name}`,
      "--namespace=yard-machines",
      `--as=system:serviceaccount:${account}`,
    ]);
  await readJoinAs("yard:vm-provider");
  await expect(readJoinAs("default:default")).rejects.toThrow("forbidden");

  // Helm replaces the account, the roles and the claims' namespace of a release whose tenant.name has changed.
  const upgradeTo = async (name: string) => {
    await shim.stop();
    expect(shim.log()).not.toMatch(/forbidden/i);
    const renamed = { ...values, tenant: { isHost: true, name } };
    const account = { ...release, name: `karpenter-shim-${name}` };
    // One that refuses the name is not ready once it leads.
    shim = await lab.launchService("karpenter-shim", await installRelease(cluster, "karpenter-shim", account, renamed));
  };
  await upgradeTo("renamed");
  await expect.poll(() => shim.log()).toContain("has machines under the name yard");
  await upgradeTo("yard");

  await cluster.client.delete(Deployments, { namespace: "default", name: "own" });
  const remains = async () => [
    ...(await env.listNodes("own")),
    ...(await env.listClaims("own")),
    ...(await listNodeClaims(env, "own")),
    ...(await cluster.client.list(Secrets, { namespace: "yard-machines" })),
  ];
  await expect.poll(async () => getNames(await remains()), SLOWLY).toEqual([]);

  const ledger = { namespace: "yard", name: "karpenter-shim-yard-ledger" };
  await expect.poll(async () => (await cluster.client.get(ConfigMaps, ledger))?.data).toBeUndefined();
  await upgradeTo("renamed");
  await expect.poll(() => shim.log()).toContain("Karpenter started");
});
