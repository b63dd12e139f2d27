// One cluster is both host and tenant, and the shim has only the account and config of its chart.
import { AutoNodesStage, installRelease } from "@nodeyard/lab";
import { Deployments, Secrets } from "@nodeyard/types";
import { expect, it } from "vitest";
import { namesOf, poolsConfig, SLOWLY, small } from "../support/auto-nodes.ts";
import { labForFile } from "../support/lab.ts";

it("tenant.isHost gives the host itself a node, and takes it back", { timeout: 300_000 }, async () => {
  const lab = await labForFile();
  const cluster = await lab.addCluster("own");
  const values = poolsConfig({ own: { disruption: { consolidateAfter: "0s" } } }, { tenant: { isHost: true } });
  const release = { namespace: "yard", name: "karpenter-shim-yard" };
  const options = await installRelease(cluster, "karpenter-shim", release, values);
  const stage = new AutoNodesStage(lab, cluster, cluster);
  lab.addCloud(cluster);
  await stage.offer("own", [small]);
  const shim = await lab.startService("karpenter-shim", options);

  await stage.deploy("own");
  await expect.poll(() => stage.running("own")).toHaveLength(1);
  const claims = await stage.claims("own");
  expect(await stage.running("own")).toEqual(namesOf(claims));
  const readJoinAs = (account: string) =>
    cluster.kubectl([
      "get",
      `secret/${claims[0]!.spec.joinSecretRef.name}`,
      "--namespace=yard-machines",
      `--as=system:serviceaccount:${account}`,
    ]);
  await readJoinAs("yard:vm-provider");
  await expect(readJoinAs("default:default")).rejects.toThrow("forbidden");

  await cluster.client.delete(Deployments, { namespace: "default", name: "own" });
  const remains = async () => [
    ...(await stage.nodes("own")),
    ...(await stage.claims("own")),
    ...(await cluster.client.list(Secrets, { namespace: "yard-machines" })),
  ];
  await expect.poll(async () => namesOf(await remains()), SLOWLY).toEqual([]);
  expect(shim.log()).not.toMatch(/forbidden/i);
});
