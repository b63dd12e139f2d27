import { copyFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { packChart } from "@nodeyard/config/charts";
import { whenAborted } from "@nodeyard/kube";
import {
  type ClusterHandle,
  findBundle,
  type Lab,
  LOCAL_REGISTRY,
  resolveInRepository,
  TenantClusterEnvironment,
} from "@nodeyard/lab";
import { findCondition, MachineClaims, Nodes, type Pod, Pods } from "@nodeyard/types";
import { type Narrator, verify } from "./narrator.ts";

const RELEASE = "demo";
const SERVICE_NAME = "kubernetes.default.svc.cluster.local";
const CONNECT_TIMEOUT_SECONDS = 60;

export interface HostedCluster {
  env: TenantClusterEnvironment;
  /** The demo's own view of the cluster, which works from outside the lab's network too. */
  tenant: ClusterHandle;
}

export async function startHost(lab: Lab, narrator: Narrator): Promise<TenantClusterEnvironment> {
  narrator.say("the cloud, flannel and the images are stand-ins; Kubernetes, etcd and the other add-ons are real");
  const env = await TenantClusterEnvironment.start(lab);
  narrator.say("the host has one node, and the NodeProvider cloud");
  return env;
}

export async function installCluster(env: TenantClusterEnvironment, narrator: Narrator): Promise<HostedCluster> {
  const { lab, host } = env;
  // An installed package has no link to the chart's dependency, so the chart is packed first.
  const chart = join(lab.directory, "tenant-cluster.tgz");
  await writeFile(chart, packChart("tenant-cluster"));
  const values = resolveInRepository("examples/tenant-cluster/vcluster.yaml");
  const flags = ["-n", RELEASE, "--create-namespace", "-f"];
  const registry = ["--set", `image.registry=${LOCAL_REGISTRY}`];
  narrator.showCommand(["helm", "install", RELEASE, "charts/tenant-cluster", ...flags, "vcluster.yaml"]);
  await host.helm(["install", RELEASE, chart, ...flags, values, ...registry]);
  narrator.say(`installed, with ${registry.join(" ")} for the lab's images`);

  const tenant = await env.connect(RELEASE);
  const version = (await env.getStatus(RELEASE)).cluster?.version;
  verify((await tenant.client.list(Nodes)).length === 0, "the new cluster to have no nodes");
  const pods = await host.client.list(Pods, { namespace: RELEASE });
  verify(pods.filter(isRunning).length >= 2, "the pods of etcd and of the control plane to run");
  narrator.say(`etcd and the control plane of Kubernetes ${version} run as pods, and the cluster has no nodes`);
  return { env, tenant };
}

export async function connectToCluster({ env }: HostedCluster, narrator: Narrator): Promise<void> {
  const { lab, host } = env;
  await copyFile(host.kubeconfig, getUserKubeconfig(lab));
  narrator.showCommand(["nodeyard", "connect", RELEASE]);
  // If the endpoint does not answer, the command forwards a port and never ends.
  const hasEnded = await Promise.race([
    runAsUser(lab, process.execPath, findBundle("cli"), "connect", RELEASE).then(() => true),
    whenAborted(AbortSignal.timeout(CONNECT_TIMEOUT_SECONDS * 1000)).then(() => false),
  ]);
  verify(hasEnded, `nodeyard connect to reach the cluster's endpoint within ${CONNECT_TIMEOUT_SECONDS} s`);
  const query = "--output=jsonpath={.current-context} {.clusters[0].cluster.server}";
  const [context, server] = (await runKubectl(lab, "config", "view", "--minify", query)).split(" ");
  const endpoint = (await env.getStatus(RELEASE)).cluster?.endpoint;
  verify(server === `https://${endpoint}`, `the current context to lead to ${endpoint}, not ${server}`);
  narrator.say(`the context ${context} is added, for ${server}`);
}

export async function runWorkload(cluster: HostedCluster, narrator: Narrator): Promise<void> {
  const { lab, host } = cluster.env;
  const tenant = cluster.tenant.client;
  const findPod = (predicate: (pod: Pod) => boolean) => async (): Promise<Pod | undefined> =>
    (await tenant.list(Pods, { namespace: "default" })).find(predicate);

  await showAndRunKubectl(lab, narrator, "create", "deployment", "web", "--image=nginx");
  const isUnschedulable = (pod: Pod): boolean => findCondition(pod, "PodScheduled")?.reason === "Unschedulable";
  await narrator.waitFor("a pending pod", findPod(isUnschedulable), 60);
  narrator.say("the pod is Pending");

  const claim = await narrator.waitFor("a MachineClaim", async () => (await host.client.list(MachineClaims))[0], 120);
  const { name } = claim.metadata;
  narrator.say(`a machine of the type ${claim.spec.typeRef} is claimed`);
  await narrator.waitFor("the machine to join", () => tenant.get(Nodes, { name }), 120);
  narrator.say(`it joins as the node ${name}`);

  const waitForPod = async (): Promise<void> => {
    const pod = await narrator.waitFor("the pod to run", findPod(isRunning), 120);
    verify(pod.spec?.nodeName === name, `the pod to run on ${name}`);
    narrator.say("the pod is Running");
  };
  await Promise.all([waitForAddOns(cluster, narrator), waitForPod()]);

  // The tunnel's agent connects a moment after its pod is Ready.
  const answer = await narrator.waitFor(
    "an answer through the tunnel",
    () => runKubectl(lab, "exec", "deployment/web", "--", "nslookup", SERVICE_NAME),
    60,
  );
  const [, address] = /^Name:.*\nAddress: (\S+)/m.exec(answer) ?? [];
  verify(address, `an address in the answer:\n${answer}`);
  narrator.say(`through the tunnel, kubectl exec resolves ${SERVICE_NAME} to ${address}`);
}

async function waitForAddOns({ tenant }: HostedCluster, narrator: Narrator): Promise<void> {
  const names = await tenant.kubectl(["get", "daemonsets", "-A", "--output=jsonpath={.items[*].metadata.name}"]);
  const daemonSets = names.split(" ");
  const haveStarted = async (): Promise<boolean> => {
    const pods = (await tenant.client.list(Pods)).filter(isRunning);
    const owners = pods.flatMap(({ metadata }) => metadata.ownerReferences ?? []).map(({ name }) => name);
    return daemonSets.every((name) => owners.includes(name));
  };
  await narrator.waitFor("the add-ons to start", haveStarted, 120);
  narrator.say(`the add-ons run on it: ${daemonSets.join(", ")}`);
}

export async function deleteWorkload({ env, tenant }: HostedCluster, narrator: Narrator): Promise<void> {
  await showAndRunKubectl(env.lab, narrator, "delete", "deployment", "web");
  narrator.say("Karpenter takes about a minute to be sure that the node is idle");
  const isGone = async (): Promise<boolean> => {
    const lists = await Promise.all([tenant.client.list(Nodes), env.host.client.list(MachineClaims)]);
    return lists.flat().length === 0 && env.cloud.machines.size === 0;
  };
  await narrator.waitFor("the machine to be deleted", isGone, 240);
  narrator.say("the machine is gone, and the cluster has no nodes again");
}

function isRunning({ status }: Pod): boolean {
  return status?.phase === "Running";
}

function getUserKubeconfig(lab: Lab): string {
  return join(lab.directory, "user.kubeconfig");
}

/** In the lab's network, because elsewhere the cluster's address may be a stranger's. The real user's settings stay out. */
function runAsUser(lab: Lab, ...command: string[]): Promise<string> {
  return lab.traffic.runOutside(
    "env",
    "-i",
    `HOME=${lab.directory}`,
    `KUBECONFIG=${getUserKubeconfig(lab)}`,
    ...command,
  );
}

function runKubectl(lab: Lab, ...args: string[]): Promise<string> {
  return runAsUser(lab, lab.tools.getPath("kubectl"), ...args);
}

function showAndRunKubectl(lab: Lab, narrator: Narrator, ...args: string[]): Promise<string> {
  narrator.showCommand(["kubectl", ...args]);
  return runKubectl(lab, ...args);
}
