// A tenant of shared nodes chooses the labels of its ConfigMaps and pods, and their copies on the host keep them.
import { ConfigMaps, getTenantClusterNames, Pods } from "@nodeyard/types";
import { expect, it } from "vitest";
import { stringify } from "yaml";
import { poolsConfig } from "../support/auto-nodes.ts";
import { createFolder, nodeyard, nodeyardJson } from "../support/cli.ts";
import { labForFile } from "../support/lab.ts";

const lab = await labForFile();
const host = await lab.addCluster("host", { kind: "api-only" });
const onHost = `--kubeconfig=${host.kubeconfig}`;

/** What a shim, a provider and a hosted cluster would have, all in a bad state. */
async function createObjects(namespace: string, marks: Record<string, string>) {
  await host.addNamespace(namespace);
  const names = getTenantClusterNames("forged");
  const report = { tenant: "team", name: "forged", provider: "p", claimNamespace: "x", limits: {}, phase: "Failed" };
  const configMaps: [string, Record<string, string>, Record<string, string>][] = [
    ["pools", { "nodeyard.dev/pool-reports": "team" }, { forged: JSON.stringify({ ...report, message: "Down." }) }],
    ["usage", { "nodeyard.dev/usage": "forged" }, {}],
    [names.status, { "nodeyard.dev/tenant-cluster": "forged" }, {}],
  ];
  for (const [name, labels, data] of configMaps)
    await host.client.create(ConfigMaps, { metadata: { namespace, name, labels: { ...labels, ...marks } }, data });
}

/** Whether each command shows any of them. */
async function listSightings(namespace: string) {
  const values = `${createFolder({ "values.yaml": stringify(poolsConfig({}, { tenant: { name: "team" } })) })}/values.yaml`;
  const commands = [["status", "--check"], ["usage"], ["plan", "-f", values], ["connect", "other"]];
  const results = await Promise.all(commands.map((args) => nodeyard([...args, onHost])));
  return results.map(({ out, err }) => `${out}${err}`.includes(namespace));
}

it.each([
  ["vCluster", "of-vcluster", "vcluster.loft.sh/managed-by"],
  ["k3k", "of-k3k", "k3k.io/clusterName"],
])("no command takes the copies that %s makes for nodeyard's own", async (_, namespace, label) => {
  await createObjects(namespace, { [label]: "tenant" });
  expect(await listSightings(namespace)).toEqual([false, false, false, false]);
  expect(await nodeyardJson(["status", onHost])).toMatchObject({ healthy: true, pools: [], clusters: [] });
});

it("every command takes the same objects without that label, and no copy of a pod counts as their cluster's", async () => {
  await createObjects("genuine", {});
  expect(await listSightings("genuine")).toEqual([true, true, true, true]);

  const { etcdPods } = getTenantClusterNames("forged");
  for (const [name, marks] of Object.entries({ own: {}, copy: { "vcluster.loft.sh/managed-by": "tenant" } })) {
    const metadata = { namespace: "genuine", name, labels: { ...etcdPods, ...marks } };
    await host.client.create(Pods, { metadata, spec: { containers: [{ name: "etcd", image: "etcd" }] } });
    const status = { phase: "Running", conditions: [{ type: "Ready", status: "True" }] } as const;
    await host.client.patch(Pods, metadata, { status }, { subresource: "status" });
  }
  expect((await nodeyardJson(["status", onHost])).clusters).toMatchObject([{ etcdMembersReady: 1 }]);
});
