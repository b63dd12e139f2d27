import { getObjectPath } from "@nodeyard/kube";
import { BUSYBOX_IMAGE } from "@nodeyard/lab";
import {
  CertificateSigningRequests,
  Deployments,
  findCondition,
  fits,
  formatProviderId,
  isConditionTrue,
  type KubeObject,
  type MachineClaim,
  MachineClaims,
  NodeClaims,
  NodeProviders,
  Nodes,
  type Pod,
  Pods,
  readSecretText,
  type Resource,
  Secrets,
  VirtualMachineInstances,
  VirtualMachines,
} from "@nodeyard/types";
import { waitForCni } from "./cni.ts";
import { CLAIM_NAMESPACE, type DemoEnvironment, PROVIDER, VM_NAMESPACE } from "./environment.ts";
import { type Narrator, verify } from "./narrator.ts";
import { buildDeployment } from "./workload.ts";

const WORKLOAD = { namespace: "default", name: "worker" };
const REQUESTS = { cpu: "1500m", memory: "2Gi" };
const GREETING = "hello from a machine that did not exist a moment ago";

function buildWorkerPod(): Pod {
  const command = ["sh", "-c", `echo ${GREETING}; exec sleep 2147483647`];
  const containers = [{ name: "worker", image: BUSYBOX_IMAGE, command, resources: { requests: REQUESTS } }];
  return { metadata: WORKLOAD, spec: { containers, terminationGracePeriodSeconds: 1 } };
}

export async function launchMachine(env: DemoEnvironment, narrator: Narrator): Promise<void> {
  const { lab, host, autoTenant } = env;
  const tenant = autoTenant.client;
  const findPod = (predicate: (pod: Pod) => boolean) => async (): Promise<Pod | undefined> =>
    (await tenant.list(Pods, { namespace: WORKLOAD.namespace })).find(predicate);

  verify((await tenant.list(Nodes)).length === 0, "team-b to start with no nodes");
  await tenant.create(Deployments, buildDeployment(buildWorkerPod()));
  await narrator.waitFor(
    "a pending pod",
    findPod((pod) => findCondition(pod, "PodScheduled")?.reason === "Unschedulable"),
  );
  narrator.say(`team-b has no nodes, so a pod that requests ${REQUESTS.cpu} CPU and ${REQUESTS.memory} is Pending`);

  const claim = await narrator.waitFor("a MachineClaim", async () => (await host.client.list(MachineClaims))[0], 60);
  await verifyCheapest(env, narrator, claim);
  const { name } = claim.metadata;
  await narrator.waitFor("the VirtualMachine", () =>
    host.client.get(VirtualMachines, { namespace: VM_NAMESPACE, name }),
  );
  narrator.say(`vm-provider creates the KubeVirt VM ${VM_NAMESPACE}/${name}`);

  const getReadyNode = async (): Promise<KubeObject | false> => {
    const node = await tenant.get(Nodes, { name });
    return (
      !!node && isConditionTrue(node, "Ready") && node.spec?.providerID === formatProviderId(claim.metadata) && node
    );
  };
  await narrator.waitFor("the machine to join", getReadyNode, 120);
  await verifyOwnToken(env, claim);
  narrator.say(`the ${lab.tier} machine joins with its own token, and its node is Ready`);
  await waitForCni(env, narrator, name);

  const pod = await narrator.waitFor(
    "the pod to run",
    findPod(({ status }) => status?.phase === "Running"),
    60,
  );
  verify(pod.spec?.nodeName === name, `the pod to run on ${name}`);
  narrator.say(`the pod is Running on ${name}`);
  if (lab.tier === "simulated") return;
  const log = await narrator.waitFor("its log", () =>
    tenant.text({ method: "GET", path: `${getObjectPath(Pods, pod.metadata)}/log` }),
  );
  verify(log.includes(GREETING), `its log to hold "${GREETING}"`);
  narrator.say(`its log says: ${log.trim()}`);
}

async function verifyCheapest({ host }: DemoEnvironment, narrator: Narrator, claim: MachineClaim): Promise<void> {
  const types = (await host.client.get(NodeProviders, { name: PROVIDER }))?.status?.nodeTypes ?? [];
  const byCost = types.toSorted((a, b) => (a.cost ?? 0) - (b.cost ?? 0));
  const cheapest = byCost.find(({ resources }) => fits(REQUESTS, resources));
  verify(claim.spec.typeRef === cheapest?.name, `a claim for ${cheapest?.name}, not ${claim.spec.typeRef}`);
  const choices = byCost.map(({ name, resources, cost }) => `${name} (${resources.cpu} CPU, cost ${cost})`).join(", ");
  narrator.say(`Karpenter and the shim claim ${cheapest.name}, the cheapest that fits among ${choices}`);
}

/** The API server records who asked for the node's certificate. */
async function verifyOwnToken({ host, autoTenant }: DemoEnvironment, { metadata, spec }: MachineClaim): Promise<void> {
  const secret = await host.client.get(Secrets, { namespace: metadata.namespace, name: spec.joinSecretRef.name });
  const [, tokenId] = /token: "?([a-z0-9]{6})\./.exec((secret && readSecretText(secret, "userdata")) ?? "") ?? [];
  const requests = await autoTenant.client.list(CertificateSigningRequests);
  verify(
    requests.some((request) => request.spec.username === `system:bootstrap:${tokenId}`),
    "a join with the claim's token",
  );
}

export async function releaseMachine({ host, autoTenant }: DemoEnvironment, narrator: Narrator): Promise<void> {
  await autoTenant.client.patch(Deployments, WORKLOAD, { spec: { replicas: 0 } });
  narrator.say(
    "the Deployment is scaled to zero; Karpenter takes about half a minute to be sure that the node is idle",
  );

  const [hostClient, tenantClient] = [host.client, autoTenant.client];
  const waitForDeletion = async (what: string, lists: () => Promise<unknown[]>[]): Promise<void> => {
    await narrator.waitFor(`${what} to be deleted`, async () => (await Promise.all(lists())).flat().length === 0, 120);
    narrator.say(`deleted: ${what}`);
  };
  const listVmObjects = (resource: Resource<KubeObject>): Promise<KubeObject[]> =>
    hostClient.list(resource, { namespace: VM_NAMESPACE });
  await Promise.all([
    waitForDeletion("the token", () => [
      tenantClient.list(Secrets, { fieldSelector: "type=bootstrap.kubernetes.io/token" }),
    ]),
    waitForDeletion("the VM", () => [VirtualMachines, VirtualMachineInstances].map(listVmObjects)),
    waitForDeletion("the Secrets with its join data", () => [
      listVmObjects(Secrets),
      hostClient.list(Secrets, { namespace: CLAIM_NAMESPACE }),
    ]),
    waitForDeletion("the node and its claims", () => [
      tenantClient.list(Nodes),
      tenantClient.list(NodeClaims),
      hostClient.list(MachineClaims),
    ]),
  ]);
}
