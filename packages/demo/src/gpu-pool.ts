import {
  A10,
  ARCH,
  BUSYBOX_IMAGE,
  type HarvesterCluster,
  type Lab,
  readGpuExample,
  startHarvester,
  storeKubeconfig,
} from "@nodeyard/lab";
import {
  Deployments,
  getClusterNetworkLabel,
  MachineClasses,
  NodeLabel,
  type NodeProvider,
  NodeProviders,
  Nodes,
  type Pod,
  Pods,
  VirtualMachineInstances,
  VirtualMachines,
} from "@nodeyard/types";
import { parse } from "yaml";
import { showNodeyard } from "./commands.ts";
import { CLAIM_NAMESPACE, type DemoEnvironment } from "./environment.ts";
import { type Narrator, verify } from "./narrator.ts";
import { buildDeployment } from "./workload.ts";

const GPU_HOST = "gpu-1";
const GPU = "nvidia.com/gpu";

/** The fourth host has the GPU and the label, and the VM network does not reach it. */
export async function prepareHarvester(lab: Lab): Promise<HarvesterCluster> {
  const infrastructure = await startHarvester(lab);
  await infrastructure.harvester.addHost(GPU_HOST, {
    gpu: A10,
    labels: { "gpu.present": "true" },
    clusterNetworks: [],
  });
  return infrastructure;
}

export async function diagnoseGpuPool(
  env: DemoEnvironment,
  narrator: Narrator,
  infrastructure: HarvesterCluster,
): Promise<void> {
  const [host, tenant, harvester] = [env.host.client, env.autoTenant.client, infrastructure.cluster.client];
  narrator.say(`a stand-in for Harvester has four hosts: only ${GPU_HOST} has a GPU`);
  const pod = buildGpuPod();
  const provider = await addPool(env, infrastructure, pod);
  narrator.say("team-b gets a GPU pool on it, and a pod requests a GPU");

  const type = await narrator.waitFor(
    "the preflight",
    async () => (await host.get(NodeProviders, provider.metadata))?.status?.nodeTypes?.[0],
  );
  verify(
    type.reason === "NetworkUnreachable" && type.message?.includes(GPU_HOST),
    `the reason NetworkUnreachable, not ${type.reason}`,
  );
  narrator.say(`the NodeProvider says: ${type.message}`);
  const poolMessage = await narrator.waitFor("the pool's status in the tenant", async () => {
    const message = (await tenant.get(MachineClasses, { name: "gpu" }))?.status?.message;
    return message?.includes("NetworkUnreachable") && message;
  });
  verify((await harvester.list(VirtualMachines)).length === 0, "no VM");
  narrator.say(`no VM is created, and team-b's pool says: ${poolMessage}`);
  await showNodeyard(env, narrator, {
    words: ["explain", `deployment/${pod.metadata.name}`],
    hiddenFlags: [`--tenant-kubeconfig=${env.autoTenant.kubeconfig}`],
    expected: new RegExp(`Cause:.*${GPU_HOST}`),
  });

  await harvester.patch(
    Nodes,
    { name: GPU_HOST },
    { metadata: { labels: { [getClusterNetworkLabel("data")]: "true" } } },
  );
  narrator.say(`the network is extended to ${GPU_HOST}`);
  const getPodNodeName = async (): Promise<string | undefined> => {
    const pods = await tenant.list(Pods, { labelSelector: `app=${pod.metadata.name}` });
    return pods.find(({ status }) => status?.phase === "Running")?.spec?.nodeName;
  };
  const name = await narrator.waitFor("the GPU pod to run", getPodNodeName, 180);
  const instance = await harvester.get(VirtualMachineInstances, { namespace: "vms", name });
  verify(instance?.status?.nodeName === GPU_HOST, `the VM to run on ${GPU_HOST}`);
  narrator.say(`the VM ${name} starts on ${GPU_HOST}, joins, and runs the pod with ${GPU}`);
  await showNodeyard(env, narrator, { words: ["status"], expected: new RegExp(`${name} .* Ready `) });
}

async function addPool(
  { host, autoTenant }: DemoEnvironment,
  infrastructure: HarvesterCluster,
  pod: Pod,
): Promise<NodeProvider> {
  await storeKubeconfig(host, "harvester", infrastructure.kubeconfig);
  const provider = parse(readGpuExample("node-provider.yaml")) as NodeProvider;
  provider.spec.allowedNamespaces = [CLAIM_NAMESPACE];
  provider.spec.properties = { [NodeLabel.arch]: ARCH };
  await Promise.all([
    host.client.create(NodeProviders, provider),
    autoTenant.client.create(Deployments, buildDeployment(pod)),
  ]);
  return provider;
}

function buildGpuPod(): Pod {
  const { metadata, spec } = parse(readGpuExample("cuda-pod.yaml")) as Pod;
  // The lab has no GPU, and one image.
  const containers = (spec?.containers ?? []).map((container) => ({ ...container, image: BUSYBOX_IMAGE }));
  return { metadata, spec: { containers, tolerations: spec?.tolerations } };
}
