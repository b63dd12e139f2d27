import { readFileSync } from "node:fs";
import {
  ARCH,
  CILIUM_TAINT,
  type Cluster,
  installWebhook,
  type Lab,
  type Machine,
  readGpuExample,
  resolveInRepository,
  type RunningService,
} from "@nodeyard/lab";
import { NodeLabel, NodeProviders } from "@nodeyard/types";
import { parse } from "yaml";
import type { Narrator } from "./narrator.ts";

export interface DemoEnvironment {
  lab: Lab;
  host: Cluster;
  hostMachines: Machine[];
  /** Shares the host's nodes. */
  sharedTenant: Cluster;
  /** Gets machines of its own. */
  autoTenant: Cluster;
  /** Where kubelet-proxy listens. */
  proxyPort: number;
}

export const SHARED_TENANT = { name: "team-a", namespace: "team-a" };
export const CLAIM_NAMESPACE = "team-b-machines";
export const VM_NAMESPACE = "vms";
export const PROVIDER = "vms";

/** The demo runs on the files in examples/, so they cannot go stale. */
export function readExample(name: string): string {
  return readFileSync(resolveInRepository("examples", name), "utf8");
}

export async function startEnvironment(lab: Lab, narrator: Narrator): Promise<DemoEnvironment> {
  const [host, sharedTenant, autoTenant] = await Promise.all([
    lab.addCluster("host"),
    lab.addCluster("team-a", { kind: "virtual" }),
    lab.addCluster("team-b"),
  ]);
  narrator.say("real control planes are up: the host, and the tenants team-a and team-b");
  const env: DemoEnvironment = { lab, host, hostMachines: [], sharedTenant, autoTenant, proxyPort: await lab.port() };

  const addNodes = async (): Promise<void> => {
    env.hostMachines = await Promise.all(
      ["a", "b"].map((pool) => lab.addNode(host, `host-${pool}`, { labels: { pool } })),
    );
    narrator.say("the host has two nodes: host-a with pool=a, and host-b with pool=b");
  };
  const [services] = await Promise.all([Promise.all([startSharedNodes(env), startAutoNodes(env)]), addNodes()]);
  narrator.say("KubeVirt and team-a's vCluster are stand-ins");
  for (const { name, pid } of services.flat()) narrator.say(`${name} is ready (process ${pid})`);
  return env;
}

async function startSharedNodes({
  lab,
  host,
  sharedTenant,
  proxyPort: port,
}: DemoEnvironment): Promise<RunningService[]> {
  await lab.addVCluster(host, sharedTenant, SHARED_TENANT);
  const release = await installWebhook(lab, host, readExample("placement-webhook.yaml"));
  const options = {
    kubeconfig: host.kubeconfig,
    tenantKubeconfig: sharedTenant.kubeconfig,
    namespace: SHARED_TENANT.namespace,
    // The lab's kubelets sign their own certificates, as kubeadm's do.
    config: `${readExample("node-syncer.yaml")}kubeletProxy: {byIP: true, port: ${port}, upstream: APIServer}`,
  };
  return Promise.all([
    release.start(),
    lab.startService("node-syncer", options),
    lab.startKubeletProxy({ ...options, port }),
  ]);
}

/** The GPU pool waits for its provider until its step. Every node starts with Cilium's taint, and no pool lists it. */
function buildShimConfig(): object {
  type Config = { privateNodes: { autoNodes: unknown[] } };
  const config = parse(readExample("karpenter-shim.yaml")) as Config;
  config.privateNodes.autoNodes.push(...(parse(readGpuExample("shim-values.yaml")) as Config).privateNodes.autoNodes);
  const joinNode = { nodeRegistration: { taints: [CILIUM_TAINT] } };
  return { ...config, privateNodes: { ...config.privateNodes, joinNode } };
}

async function startAutoNodes({ lab, host, autoTenant }: DemoEnvironment): Promise<RunningService[]> {
  const namespaces = ["nodeyard", "team-b", CLAIM_NAMESPACE, VM_NAMESPACE];
  await Promise.all([
    ...namespaces.map((name) => host.addNamespace(name)),
    host.installChartDefinitions("vm-provider"),
    lab.addKubeVirt(host),
  ]);
  await host.kubectl(["create", "--filename=-"], readExample("node-provider-kubevirt.yaml"));
  await host.client.patch(NodeProviders, { name: PROVIDER }, { spec: { properties: { [NodeLabel.arch]: ARCH } } });
  return Promise.all([
    lab.startService("vm-provider", { kubeconfig: host.kubeconfig, namespace: "nodeyard" }),
    lab.startService("karpenter-shim", {
      kubeconfig: host.kubeconfig,
      tenantKubeconfig: autoTenant.kubeconfig,
      namespace: "team-b",
      config: buildShimConfig(),
      // Karpenter does not disrupt a node for twice this long after it last nominated it for a pod.
      env: { BATCH_MAX_DURATION: "5s" },
    }),
  ]);
}
