// The keys that most charts have. Helm, `nodeyard validate` and the services get the same values.
import { formatPath, parseConfig } from "@nodeyard/config";
import { getChart, SERVICE_CHARTS } from "@nodeyard/config/charts";
import { HELM, HELM_3, obtainTool, resolveInRepository, run } from "@nodeyard/lab";
import { getErrorMessage } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { parse, parseAllDocuments } from "yaml";

const [helm3, helm4] = await Promise.all([obtainTool(HELM_3), obtainTool(HELM)]);
const SERVICES = Object.keys(SERVICE_CHARTS);

function runHelm(command: string[], chart: string, values: object, helm = helm4) {
  const prefix = chart === "nodeyard" ? "global.nodeyard." : "";
  const tenant = ["karpenter-shim", "nodeyard"].includes(chart) ? [`--set=${prefix}tenant.isHost=true`] : [];
  const flags = ["--values=-", `--set=${prefix}image.registry=r`, ...tenant];
  return run(helm, [...command, "r", resolveInRepository("charts", chart), ...flags], {
    input: JSON.stringify(values),
  });
}

async function render(chart: string, values: object, helm = helm4) {
  const text = await runHelm(["template"], chart, values, helm);
  const objects = parseAllDocuments(text).flatMap((document) => document.toJS() ?? []);
  const ofKind = (...kinds: string[]) => objects.filter(({ kind }) => kinds.includes(kind));
  const configs = ofKind("Secret").map(({ data }) => atob(data["values.yaml"]));
  const runPods = configs.flatMap((config) => parse(config).runs?.podTemplate ?? []);
  const getPods = (...kinds: string[]) => ofKind(...kinds).map(({ spec }) => spec.template);
  return { text, ofKind, configs, podsOf: getPods, pods: [...getPods("Deployment", "Job"), ...runPods] };
}

const listProblems = (chart: string, values: object) =>
  getChart(chart)
    .validate(values, "ns")
    .map(({ path, message }) => `${formatPath(path)}: ${message}`);

const podAntiAffinity = { requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey: "zone" }] };
const USUAL = {
  priorityClassName: "high",
  affinity: { podAntiAffinity },
  podLabels: { team: "a", billed: true },
  podAnnotations: { note: "a: b\nc" },
};
const metadata = { labels: { team: "a", billed: "true" }, annotations: { note: "a: b\nc" } };
const POD = { metadata, spec: { priorityClassName: "high", affinity: { podAntiAffinity, nodeAffinity: {} } } };

it.each(SERVICES)("%s gives them to all its pods, and binds its roles to the named account", async (chart) => {
  const values = { ...USUAL, serviceAccount: { name: "mine", annotations: { role: "arn" }, automount: false } };
  const { ofKind, configs, pods, podsOf: getPods } = await render(chart, values);
  for (const pod of pods) expect(pod).toMatchObject(POD);
  for (const pod of getPods("DaemonSet"))
    expect(pod).toMatchObject({ metadata, spec: { priorityClassName: "system-node-critical" } });

  const [{ spec }] = ofKind("Deployment");
  expect(spec.template).toMatchObject({
    metadata: { labels: spec.selector.matchLabels, annotations: { "checksum/values": expect.any(String) } },
    spec: { serviceAccountName: "mine", automountServiceAccountToken: true },
  });
  const accounts = ofKind("ServiceAccount");
  expect(accounts.filter((account) => account.metadata.annotations?.role)).toMatchObject([
    { metadata: { name: "mine" }, automountServiceAccountToken: false },
  ]);
  const subjects = ofKind("RoleBinding", "ClusterRoleBinding").flatMap((binding) => binding.subjects);
  const names = new Set(accounts.map((account) => account.metadata.name));
  expect(new Set(subjects.flatMap(({ kind, name }) => (kind === "ServiceAccount" ? name : [])))).toEqual(names);
  expect(new Set([...pods, ...getPods("DaemonSet")].map((pod) => pod.spec.serviceAccountName))).toEqual(names);
  expect([...listProblems(chart, values), ...listProblems(chart, parse(configs[0] ?? ""))]).toEqual([]);
});

it("the umbrella gives its global ones to every service, over a service's own", async () => {
  const values = {
    autoNodes: { host: true, tenant: true, cloudController: true },
    sharedNodes: { host: true },
    global: { nodeyard: USUAL },
    "vm-provider": { priorityClassName: "low", podLabels: { own: "yes" }, serviceAccount: { create: false } },
  };
  const { pods, ofKind } = await render("nodeyard", values, helm3);
  expect(pods).toHaveLength(18);
  for (const pod of pods) expect(pod).toMatchObject(POD);
  expect(pods.filter((pod) => pod.metadata.labels.own)).toHaveLength(3);
  expect(ofKind("ServiceAccount").map((account) => account.metadata.name)).not.toContain("vm-provider");
  expect(listProblems("nodeyard", values)).toEqual([]);
});

const NODES = { sync: { nodes: { enabled: true } } };

describe.concurrent("Helm and nodeyard", () => {
  it.for<[string, object, string]>([
    ["vm-provider", { nameOverride: "a" }, "nameOverride: has no effect"],
    ["metal-provider", { podSecurityContext: { fsGroup: 1 } }, "podSecurityContext: has no effect"],
    ["cloud-controller", { service: { type: "NodePort" } }, "service: has no effect"],
    ["placement-webhook", { rbac: { role: {} } }, "rbac: has no effect"],
    ["karpenter-shim", { privateNodes: {}, rbac: { create: false } }, "rbac: has no effect"],
    ["karpenter-shim", { privateNodes: {}, securityContext: { runAsUser: 1 } }, "securityContext: has no effect"],
    ["node-syncer", { ...NODES, priorityClassName: "a" }, "priorityClassName: is ambiguous"],
    [
      "vm-provider",
      { podLabels: { a: "b" }, pod: { labels: { c: "d" } } },
      "podLabels: cannot be set together with pod.labels",
    ],
    [
      "vm-provider",
      { podLabels: { "app.kubernetes.io/name": "a" } },
      "podLabels.app.kubernetes.io/name: is the chart's",
    ],
    [
      "node-syncer",
      { pod: { labels: { "nodeyard.dev/tenant": "a" } } },
      "pod.labels.nodeyard.dev/tenant: is the chart",
    ],
    ["vm-provider", { podAnnotations: { "checksum/values": "a" } }, "podAnnotations.checksum/values: is the chart's"],
    ["vm-provider", { serviceAccount: { imagePullSecrets: [] } }, "serviceAccount.imagePullSecrets: is not a known"],
    [
      "vm-provider",
      { serviceAccount: { create: false, annotations: { a: "b" } } },
      "serviceAccount.annotations: has no",
    ],
    ["nodeyard", { dashboard: true, podLabels: { a: "b" } }, "podLabels: has no effect here. Write global.nodeyard."],
    [
      "nodeyard",
      { providers: { vm: true }, global: { nodeyard: { podLabels: { "pod-template-hash": "a" } } } },
      "global.nodeyard.podLabels.pod-template-hash: is the chart's",
    ],
  ])("refuse in the same words: %s with %j", async ([chart, values, start], { expect }) => {
    const problems = listProblems(chart, values);
    expect(problems).toEqual([expect.stringContaining(start)]);
    await expect(render(chart, values)).rejects.toThrow(problems[0]);
  });

  it("refuse the other keys of `helm create` by name", async ({ expect }) => {
    const keys = ["replicaCount", "imagePullSecrets", "resources", "autoscaling", "volumeMounts", "livenessProbe"];
    const values = Object.fromEntries([...keys, "extraEnv", "topologySpreadConstraints"].map((key) => [key, 1]));
    const message = await render("vm-provider", values).then(() => "", getErrorMessage);
    expect(Object.keys(values).filter((key) => !message.includes(key))).toEqual([]);
    expect(listProblems("vm-provider", values).map((line) => line.split(":")[0])).toEqual(Object.keys(values));
  });

  it.for<[object, boolean]>([
    [{ vcluster: { image: "k3s" }, securityContext: { runAsUser: 0 }, rbac: { role: { create: true } } }, false],
    [{ sync: { ingresses: { enabled: true } }, serviceAccount: { name: "vc", imagePullSecrets: [] } }, false],
    [{ controlPlane: {}, rbac: { role: { enabled: true } } }, true],
    [{ mode: "all", tolerations: [{ key: "a" }], nameOverride: "", securityContext: {}, serviceAccount: null }, true],
  ])("take them as ours beside %j: %s", async ([rest, isOurs], { expect }) => {
    const values = { ...USUAL, ...rest };
    const { pods, configs } = await render("node-syncer", values);
    expect(pods[0].spec).toMatchObject({ serviceAccountName: "node-syncer-default" });
    expect([pods[0].spec.priorityClassName, pods[0].metadata.labels.team]).toEqual(
      isOurs ? ["high", "a"] : [undefined, undefined],
    );
    for (const text of [JSON.stringify(values), configs[0] ?? ""])
      expect(() => parseConfig("f", text, getChart("node-syncer"))).not.toThrow();
  });
});

it("Helm's notes name those that were left to vCluster", async () => {
  const values = { k3sToken: "x", priorityClassName: "high", pod: { priorityClassName: "mine" } };
  const notes = await runHelm(["install", "--dry-run=client"], "node-syncer", values);
  expect(notes).toContain("priorityClassName is left to vCluster");
  expect(notes).toContain("priorityClassName: mine");
});

it("Helm lists only the first of thousands of numbers", async () => {
  const podLabels = Object.fromEntries(Array.from({ length: 2000 }, (_, index) => [`k${index}`, index]));
  await expect(render("vm-provider", { podLabels })).rejects.toThrow(/podLabels.k\d+ and 1980 more: is a number/);
});

it("a network policy's rules are refused if nothing says whether there is one", async () => {
  const networkPolicy = { egress: [{ ports: [{ port: 443 }] }] };
  await expect(render("vm-provider", { networkPolicy })).rejects.toThrow("networkPolicy.egress: has no effect");
  const { ofKind } = await render("vm-provider", { networkPolicy: { ...networkPolicy, enabled: false } });
  expect(ofKind("NetworkPolicy")).toEqual([]);
});

it("an installer who may not make admission policies can leave them out", async () => {
  const on = { autoNodes: { host: true, tenant: true }, sharedNodes: { host: true } };
  const count = async (values: object) => (await render("nodeyard", values)).ofKind("ValidatingAdmissionPolicy").length;
  expect(
    await Promise.all([
      count(on),
      count({ ...on, "tofu-provider": { deletionGuard: false } }),
      count({ ...on, global: { nodeyard: { deletionGuard: false } } }),
    ]),
  ).toEqual([10, 7, 0]);
});
