import { once } from "node:events";
import { createServer, request } from "node:https";
import type { AddressInfo } from "node:net";
import { json, text } from "node:stream/consumers";
import { BUSYBOX_IMAGE, type Cluster, getLabExpiry, KEEP_CONNECTIONS, type RunningService } from "@nodeyard/lab";
import { issueCertificate } from "@nodeyard/service";
import {
  isConditionTrue,
  type Labels,
  MutatingWebhookConfigurations,
  Nodes,
  PlacementPolicies,
  type PlacementPolicy,
  type Pod,
  Pods,
  type PodSpec,
  readSecretText,
  Secrets,
} from "@nodeyard/types";
import jsonPatch from "fast-json-patch";
import { expect, onTestFinished } from "vitest";
import { createUniqueName } from "./lab.ts";

export function buildPod(namespace: string, spec: Partial<PodSpec> = {}, metadata: Partial<Pod["metadata"]> = {}): Pod {
  const containers = [{ name: "app", image: BUSYBOX_IMAGE }];
  return {
    metadata: { namespace, name: createUniqueName("pod"), ...metadata },
    spec: { containers, automountServiceAccountToken: false, terminationGracePeriodSeconds: 0, ...spec },
  };
}

/** What the API server would store. */
export function admit(cluster: Cluster, pod: Pod): Promise<Pod> {
  return cluster.client.create(Pods, pod, { dryRun: true });
}

/** What kubectl shows a user, warnings included. */
export function kubectlCreate(cluster: Cluster, pod: Pod): Promise<string> {
  const args = ["create", "--dry-run=server", "--warnings-as-errors", "--filename=-"];
  return cluster
    .kubectl(args, JSON.stringify({ apiVersion: "v1", kind: "Pod", ...pod }))
    .catch((error) => error.message);
}

/** For a complete cluster whose nodes are only objects, which the node controller would soon taint. */
export const WITHOUT_KUBELETS = { controllerManagerFlags: { controllers: "*,-node-lifecycle-controller" } };

/** Node objects with no kubelet, which a scheduler takes for ready ones. */
export async function addNodeObjects(cluster: Cluster, nodes: Record<string, Labels>): Promise<void> {
  const allocatable = { cpu: "100", memory: "100Gi", pods: "1000" };
  for (const [name, labels] of Object.entries(nodes)) {
    await cluster.client.create(Nodes, { metadata: { name, labels }, status: { allocatable, capacity: allocatable } });
    await cluster.client.patch(Nodes, { name }, { spec: { taints: null } });
  }
}

/** Creates a policy that goes with the test, and waits until the API server calls for it. */
export async function addPolicy(
  cluster: Cluster,
  spec: PlacementPolicy["spec"],
  name = createUniqueName("policy"),
): Promise<string> {
  await cluster.client.create(PlacementPolicies, { metadata: { name }, spec });
  onTestFinished(() => cluster.client.delete(PlacementPolicies, { name }));
  await expect
    .poll(async () => isConditionTrue((await cluster.client.get(PlacementPolicies, { name }))!, "Registered"))
    .toBe(true);
  return name;
}

/** A namespace of its own under one new policy. */
export async function createGovernedNamespace(cluster: Cluster, spec: PlacementPolicy["spec"]): Promise<string> {
  const namespace = createUniqueName("team");
  await cluster.addNamespace(namespace);
  await addPolicy(cluster, { namespaces: [namespace], ...spec }, namespace);
  return namespace;
}

/** How many reviews the webhook has answered on that route. */
export async function countCalls(webhook: RunningService, hook: "mutate" | "validate"): Promise<number> {
  const lines = (await (await webhook.get("/metrics")).text()).split("\n");
  const counts = lines.filter((line) => line.startsWith(`nodeyard_admission_seconds_count{hook="${hook}"`));
  return counts.reduce((sum, line) => sum + Number(line.split(" ")[1]), 0);
}

export async function fetchIssuedCa(cluster: Cluster, namespace = "nodeyard"): Promise<string> {
  return readSecretText((await cluster.client.get(Secrets, { namespace, name: "placement-webhook-tls" }))!, "ca.crt")!;
}

/** Calls the webhook directly, on a new connection. */
export async function post({ port }: RunningService, ca: string, path: string, body: string) {
  const headers = { "Content-Type": "application/json" };
  const outgoing = request({ host: "127.0.0.1", port, path, ca, headers, agent: false, method: "POST" });
  const [response] = await once(outgoing.end(body), "response");
  return { status: response.statusCode as number, text: await text(response) };
}

export function buildReview(pod: Pod): string {
  const kind = { group: "", version: "v1", kind: "Pod" };
  const admission = {
    uid: "1",
    kind,
    operation: "CREATE",
    namespace: pod.metadata.namespace,
    object: pod,
    oldObject: null,
  };
  return JSON.stringify({ apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", request: admission });
}

/** Someone else's mutating webhook, which the API server calls after ours. It can have the last word. */
export async function addLaterWebhook(
  cluster: Cluster,
  namespace: string,
  edit: (pod: Pod) => unknown,
  { isReinvoked = true } = {},
) {
  const tls = await issueCertificate(cluster.authority, {
    commonName: "later",
    names: ["127.0.0.1"],
    expires: getLabExpiry(),
  });
  let calls = 0;
  const server = createServer({ ...tls, ...KEEP_CONNECTIONS }, (incoming, response) => {
    void json(incoming).then((body) => {
      const { uid, object } = (body as { request: { uid: string; object: Pod } }).request;
      const edited = structuredClone(object);
      if (object.metadata.name === "probe") calls++;
      else edit(edited);
      const patch = Buffer.from(JSON.stringify(jsonPatch.compare(object, edited))).toString("base64");
      const result = { uid, allowed: true, patchType: "JSONPatch", patch };
      response.setHeader("Content-Type", "application/json");
      response.end(JSON.stringify({ apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", response: result }));
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const webhook = {
    name: "later.example.org",
    admissionReviewVersions: ["v1"],
    sideEffects: "None",
    reinvocationPolicy: isReinvoked ? "IfNeeded" : "Never",
    clientConfig: {
      url: `https://127.0.0.1:${(server.address() as AddressInfo).port}`,
      caBundle: btoa(cluster.authority.cert),
    },
    namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": namespace } },
    rules: [{ apiGroups: [""], apiVersions: ["v1"], resources: ["pods"], operations: ["CREATE"] }],
  };
  const { metadata } = await cluster.client.create(MutatingWebhookConfigurations, {
    metadata: { name: createUniqueName("zz") },
    webhooks: [webhook],
  });
  onTestFinished(async () => {
    await cluster.client.delete(MutatingWebhookConfigurations, metadata);
    server.close().closeAllConnections();
  });
  await expect
    .poll(() => admit(cluster, buildPod(namespace, {}, { name: "probe" })).then(() => calls))
    .toBeGreaterThan(0);
}
