import { getObjectPath } from "@nodeyard/kube";
import { installWebhook } from "@nodeyard/lab";
import { Nodes, parseToleration, type Pod, Pods, RuntimeClasses } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { labForFile } from "../support/lab.ts";
import {
  addLaterWebhook,
  addNodeObjects,
  addPolicy,
  admit,
  buildPod,
  createGovernedNamespace,
} from "../support/placement.ts";

const lab = await labForFile();
const apiServerFlags = { "enable-admission-plugins": "ExtendedResourceToleration,PodTolerationRestriction" };
const host = await lab.addCluster("host", { kind: "api-only", apiServerFlags });
const { client } = host;
await host.addNamespace("team-a");
await addNodeObjects(host, { inside: { pool: "a" }, outside: { pool: "b" } });
const values = {
  nodeSelector: "pool=a",
  namespaces: ["team-a"],
  tolerations: ["team=a:NoSchedule"],
  allowedTolerations: ["gpu:NoSchedule"],
};
await (await installWebhook(lab, host, values)).start();

describe("spec.nodeName", () => {
  it("passes inside the pool, and the pod still gets the selector", async () => {
    expect((await admit(host, buildPod("team-a", { nodeName: "inside" }))).spec?.nodeSelector).toEqual({ pool: "a" });
  });

  it.each(["outside", "unknown"])("is denied for the node %s", async (nodeName) => {
    await expect(admit(host, buildPod("team-a", { nodeName }))).rejects.toThrow(
      `spec.nodeName names "${nodeName}", which is outside the pool pool=a or does not exist. Name a node in the pool`,
    );
  });

  it("follows a node into and out of the pool at once", async () => {
    await addNodeObjects(host, { moving: { pool: "a" } });
    await admit(host, buildPod("team-a", { nodeName: "moving" }));
    await client.patch(Nodes, { name: "moving" }, { metadata: { labels: { pool: "b" } } });
    await expect(admit(host, buildPod("team-a", { nodeName: "moving" }))).rejects.toMatchObject({ code: 403 });
  });
});

describe.each([
  ["pods/binding", (pod: Pod) => `${getObjectPath(Pods, pod.metadata)}/binding`],
  ["bindings", (pod: Pod) => `/api/v1/namespaces/${pod.metadata.namespace}/bindings`],
])("a binding through %s", (_, getPath) => {
  const bind = (pod: Pod, name: string, labels?: object) =>
    client.text({
      method: "POST",
      path: getPath(pod),
      body: { metadata: { name: pod.metadata.name, labels }, target: { kind: "Node", name } },
    });

  it("is denied outside the pool, and passes inside it", async () => {
    const pod = await client.create(Pods, buildPod("team-a"));
    for (const name of ["outside", "unknown"])
      await expect(bind(pod, name)).rejects.toThrow(`the binding names "${name}"`);
    await bind(pod, "inside");
    expect((await client.get(Pods, pod.metadata))?.spec?.nodeName).toBe("inside");
  });

  it("is checked against the labels of its pod, not its own", async () => {
    const namespace = await createGovernedNamespace(host, { nodeSelector: "pool=a", vclusterName: "vc" });
    const workload = await client.create(
      Pods,
      buildPod(namespace, {}, { labels: { "vcluster.loft.sh/managed-by": "vc" } }),
    );
    const controlPlane = await client.create(Pods, buildPod(namespace));
    await expect(bind(workload, "outside", { app: "other" })).rejects.toMatchObject({ code: 403 });
    await bind(controlPlane, "outside", workload.metadata.labels);
    await expect(bind(buildPod(namespace), "outside")).rejects.toMatchObject({ code: 403 });
  });
});

describe("a later webhook", () => {
  it.each<[string, (pod: Pod) => unknown, string]>([
    ["removes the selector", (pod) => delete pod.spec!.nodeSelector, "does not select pool=a"],
    ["changes the selector", (pod) => (pod.spec!.nodeSelector = { pool: "b" }), "nodeSelector has pool=b"],
    ["removes the affinity", (pod) => delete pod.spec!.affinity, "does not select !spot"],
    [
      "adds a term without the affinity",
      (pod) =>
        pod.spec!.affinity!.nodeAffinity!.requiredDuringSchedulingIgnoredDuringExecution!.nodeSelectorTerms.push({
          matchExpressions: [{ key: "spot", operator: "Exists" }],
        }),
      "does not select !spot",
    ],
    [
      "removes the selector and the annotations",
      (pod) => delete pod.spec!.nodeSelector && delete pod.metadata.annotations,
      "does not select pool=a",
    ],
    ["pins the pod", (pod) => (pod.spec!.nodeName = "outside"), 'spec.nodeName names "outside"'],
    ["adds a toleration", (pod) => pod.spec!.tolerations!.push({ operator: "Exists" }), "the pod tolerates *"],
  ])("that %s gets the pod denied", async (_, edit, message) => {
    const namespace = await createGovernedNamespace(host, { nodeSelector: "pool=a,!spot", allowedTolerations: [] });
    await addLaterWebhook(host, namespace, edit);
    await expect(admit(host, buildPod(namespace))).rejects.toThrow(message);
  });

  it("that adds a toleration only when ours cannot be called again gets it denied too", async () => {
    const namespace = await createGovernedNamespace(host, { nodeSelector: "pool=a", allowedTolerations: [] });
    let calls = 0;
    await addLaterWebhook(host, namespace, (pod) =>
      ++calls === 1 ? delete pod.spec!.nodeSelector : pod.spec!.tolerations!.push({ operator: "Exists" }),
    );
    await expect(admit(host, buildPod(namespace))).rejects.toThrow("the pod tolerates *");
    expect(calls).toBe(2);
  });

  it("is not helped by an annotation that the pod supplies", async () => {
    const namespace = await createGovernedNamespace(host, { nodeSelector: "pool=a" });
    await addLaterWebhook(host, namespace, (pod) => (pod.spec!.nodeSelector = { disk: "ssd" }));
    const annotations = { "nodeyard.dev/placement": "disk=ssd" };
    await expect(admit(host, buildPod(namespace, {}, { annotations }))).rejects.toThrow("does not select pool=a");
  });
});

describe("with allowedTolerations", () => {
  const tolerating = (...texts: string[]) => buildPod("team-a", { tolerations: texts.map(parseToleration) });

  it("another toleration is denied", async () => {
    await expect(admit(host, tolerating("gpu:NoExecute"))).rejects.toThrow(
      "the pod tolerates gpu:NoExecute, which is not among the allowedTolerations (gpu:NoSchedule)",
    );
  });

  it("what is allowed, what the policy adds and what Kubernetes adds all pass", async () => {
    const scheduling = { tolerations: [parseToleration("sandbox:NoSchedule")] };
    await client.create(RuntimeClasses, { metadata: { name: "sandbox" }, handler: "runsc", scheduling });
    const pod = tolerating("gpu=a100:NoSchedule", "team=a:NoSchedule");
    pod.spec!.runtimeClassName = "sandbox";
    pod.spec!.containers[0]!.resources = { limits: { cpu: "1", "example.org/fpga": "1" } };
    const keys = (await admit(host, pod)).spec!.tolerations!.map(({ key }) => key!.replace("node.kubernetes.io/", ""));
    expect(keys.sort()).toEqual([
      "example.org/fpga",
      "gpu",
      "memory-pressure",
      "not-ready",
      "sandbox",
      "team",
      "unreachable",
    ]);
  });

  it("a request for zero of a device allows no toleration of its taint", async () => {
    const device = { name: "init", image: "init", resources: { limits: { "example.org/fpga": "0" } } };
    for (const spec of [{ containers: [device] }, { initContainers: [device] }])
      await expect(admit(host, buildPod("team-a", spec))).rejects.toThrow("Its request for example.org/fpga is zero");
  });

  it("an update may add only what is allowed", async () => {
    const pod = await client.create(Pods, tolerating());
    const add = (text: string) =>
      client.patch(Pods, pod.metadata, { spec: { tolerations: [...pod.spec!.tolerations!, parseToleration(text)] } });
    await expect(add("*")).rejects.toThrow("the pod tolerates *");
    await add("gpu:NoSchedule");
  });
});

it("a pod from before the policy can be updated, and can lose its finalizer", async () => {
  await host.addNamespace("older");
  const spec = { nodeName: "outside", nodeSelector: { pool: "b" }, tolerations: [parseToleration("old:NoSchedule")] };
  const { metadata, spec: stored } = await client.create(
    Pods,
    buildPod("older", spec, { finalizers: ["example.org/hold"] }),
  );
  await addPolicy(host, { namespaces: ["older"], nodeSelector: "pool=a", allowedTolerations: ["gpu:NoSchedule"] });

  const tolerations = [...stored!.tolerations!, parseToleration("gpu:NoSchedule")];
  const updated = await client.patch(Pods, metadata, { metadata: { labels: { a: "b" } }, spec: { tolerations } });
  expect(updated.spec?.nodeSelector).toEqual({ pool: "b" });
  await client.delete(Pods, metadata);
  await client.patch(Pods, metadata, { metadata: { finalizers: null } });
  expect(await client.get(Pods, metadata)).toBeUndefined();
});
