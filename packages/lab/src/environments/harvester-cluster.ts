import { readFileSync } from "node:fs";
import { Deployments, LONGHORN_NAMESPACE, Secrets } from "@nodeyard/types";
import type { Cluster } from "../clusters/cluster.ts";
import type { Lab } from "../lab.ts";
import { resolveInRepository } from "../repository.ts";
import type { HarvesterStandIn } from "../stand-ins/harvester/harvester.ts";
import { until } from "../until.ts";

export interface HarvesterCluster {
  cluster: Cluster;
  harvester: HarvesterStandIn;
  /** A kubeconfig's text, for the account of the example. */
  kubeconfig: string;
}

export const A10 = "nvidia.com/GA102GL_A10";

export function readGpuExample(file: string): string {
  return readFileSync(resolveInRepository("examples", "harvester-gpu", file), "utf8");
}

/** The cluster that examples/harvester-gpu expects, with three hosts and as yet none that has a GPU. */
export async function startHarvester(lab: Lab): Promise<HarvesterCluster> {
  const cluster = await lab.addCluster("harvester");
  const [harvester] = await Promise.all([lab.addHarvester(cluster), cluster.addNamespace("vms")]);
  await Promise.all([
    cluster.kubectl(["create", "--filename=-"], readGpuExample("access.yaml")),
    ...["host-1", "host-2", "host-3"].map((name) => harvester.addHost(name)),
    harvester.addImage("default/ubuntu-24.04", { displayName: "Ubuntu 24.04 LTS" }),
    harvester.addNetwork("default/vlan10"),
  ]);
  // Until then, the preflight says that no disk can be made.
  const provisioner = { namespace: LONGHORN_NAMESPACE, name: "csi-provisioner" };
  await until(
    "Longhorn",
    async () => !!(await cluster.client.get(Deployments, provisioner))?.status?.availableReplicas,
  );
  return { cluster, harvester, kubeconfig: await createKubeconfig(cluster, "nodeyard") };
}

/** For a ServiceAccount in `vms`. */
export async function createKubeconfig(cluster: Cluster, name: string): Promise<string> {
  return readFileSync(
    cluster.writeKubeconfig({ token: await cluster.createToken({ namespace: "vms", name }) }),
    "utf8",
  );
}

/** Into the namespace in which the examples install vm-provider. */
export async function storeKubeconfig(host: Cluster, name: string, kubeconfig: string): Promise<void> {
  const data = { kubeconfig: Buffer.from(kubeconfig).toString("base64") };
  await host.client.apply(Secrets, { metadata: { namespace: "nodeyard", name }, data });
}
