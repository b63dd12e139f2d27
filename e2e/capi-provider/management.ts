import { readFileSync } from "node:fs";
import {
  type Cluster,
  InfrastructureStandIn,
  type Lab,
  LabClusters,
  LabMachines,
  startClusterApi,
  until,
} from "@nodeyard/lab";
import {
  CapiClusters,
  CapiKey,
  CapiMachines,
  type KubeObject,
  type Labels,
  type Resource,
  Secrets,
} from "@nodeyard/types";

export const SMALL_TYPE = { name: "small", resources: { cpu: "2", memory: "2Gi" } };

export function buildTemplate(spec: object = {}) {
  const template = { spec: { cpu: 2, memory: "2Gi", ...spec } };
  return { apiVersion: LabMachines.apiVersion, kind: "LabMachineTemplate", spec: { template } };
}

export function buildSpec(fields: object = {}, namespace = "capi") {
  const clusterRef = { cluster: "local", namespace };
  return {
    clusterAPI: { clusterRef, infrastructureMachineTemplate: buildTemplate(), nodeTypes: [SMALL_TYPE], ...fields },
  };
}

/** Cluster API's core controller and the lab's infrastructure provider, with a shared Cluster in `capi`. */
export async function setUpManagement(lab: Lab, cluster: Cluster) {
  const { client } = cluster;
  const [core] = await Promise.all([startClusterApi(lab, cluster), cluster.addNamespace("capi")]);
  const infrastructure = await InfrastructureStandIn.start(lab, client);
  const addCluster = async (namespace: string, name: string, labels?: Labels, workload?: Cluster) => {
    const metadata = { namespace, name, labels };
    if (workload) {
      await client.create(Secrets, {
        metadata: { namespace, name: `${name}-kubeconfig`, labels: { [CapiKey.clusterName]: name } },
        type: CapiKey.secretType,
        stringData: { value: readFileSync(workload.kubeconfig, "utf8") },
      });
    }
    await client.create(LabClusters, { metadata });
    const infrastructureRef = { apiGroup: "infrastructure.cluster.x-k8s.io", kind: LabClusters.kind, name };
    await client.create(CapiClusters, { metadata, spec: { infrastructureRef } });
    const isProvisioned = async () =>
      (await client.get(CapiClusters, metadata))?.status?.initialization?.infrastructureProvisioned;
    await until(`the Cluster ${name}`, isProvisioned);
  };
  await addCluster("capi", "nodes");

  /** All that exists for a claim, or for any. */
  const listTraces = async (claim?: { name: string; uid?: string }) => {
    const labelSelector = claim ? `nodeyard.dev/claim-uid=${claim.uid}` : "nodeyard.dev/claim-namespace";
    const kinds: Resource<KubeObject>[] = [CapiMachines, LabMachines, Secrets];
    const objects = (await Promise.all(kinds.map((kind) => client.list(kind, { labelSelector })))).flat();
    const servers = [...infrastructure.servers.values()].filter(({ name }) => name === (claim?.name ?? name));
    return [...objects.map(({ kind }) => kind!), ...servers.map(() => "server")];
  };
  return { core, infrastructure, addCluster, listTraces };
}
