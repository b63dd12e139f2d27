// status, explain and access, against real API servers, Karpenter and services.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { type AddressInfo, connect, createServer } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { Client, fromKubeconfigText } from "@nodeyard/kube";
import {
  ARCH,
  AutoNodesEnvironment,
  BUSYBOX_IMAGE,
  type Cluster,
  findBundle,
  installWebhook,
  issueClientCertificate,
  resolveInRepository,
  run,
} from "@nodeyard/lab";
import { Deployments, NodeProviders, Nodes, PlacementPolicies, Pods, type PodSpec, Secrets } from "@nodeyard/types";
import { describe, expect, it, onTestFinished } from "vitest";
import { parse } from "yaml";
import { GPU, gpu, poolsConfig, small } from "../support/auto-nodes.ts";
import { createFolder, nodeyard, nodeyardJson } from "../support/cli.ts";
import { labForFile } from "../support/lab.ts";
import { linkTo } from "../support/link.ts";

const lab = await labForFile();
const [host, tenant, virtual] = await Promise.all([
  lab.addCluster("host"),
  lab.addCluster("tenant"),
  lab.addCluster("virtual", { kind: "api-only" }),
]);
await Promise.all([
  ...["team", "nodeyard", "vms", "shop"].map((name) => host.addNamespace(name)),
  host.installChartDefinitions("vm-provider"),
  lab.addKubeVirt(host),
  lab.addNode(host, "node-a", { labels: { pool: "a" } }),
  // With no Nodes of vCluster's own, a pod waits for node-syncer.
  lab.addVCluster(host, virtual, {
    name: "shared",
    namespace: "shared",
    values: { controlPlane: { coredns: { enabled: false } }, sync: { "fake-nodes": { enabled: false } } },
  }),
]);
const env = new AutoNodesEnvironment(lab, host, tenant);
const cloud = lab.addCloud(host);
cloud.behaviours.set("silent", () => ({ staysOff: true }));
cloud.behaviours.set("refusing", () => ({ refuses: true }));
cloud.behaviours.set("driverless", () => ({ resources: small.resources }));
const onHost = `--kubeconfig=${host.kubeconfig}`;

// vm-provider works only through the account that the command makes.
const granted = await nodeyard(["access", "infrastructure", "-n", "vms", onHost]);
await host.kubectl(["create", "--namespace=nodeyard", "--filename=-"], granted.out);
const { spec: vms } = parse(readFileSync(resolveInRepository("examples/node-provider-kubevirt.yaml"), "utf8"));
vms.kubeVirt.clusterRef.kubeconfigSecretRef = { name: "nodeyard-infrastructure" };
vms.kubeVirt.nodeTypes = [small, { name: "huge", resources: { cpu: 64, memory: "512Gi" } }];
await Promise.all([
  host.client.create(NodeProviders, {
    metadata: { name: "vms" },
    spec: { ...vms, properties: { "kubernetes.io/arch": ARCH } },
  }),
  lab.startService("vm-provider", { kubeconfig: host.kubeconfig, namespace: "nodeyard" }),
  installWebhook(lab, host, {}).then((release) => release.start()),
  ...["full", "silent", "tainted", "refusing", "fixed"].map((name) => env.applyProvider(name, [small])),
  env.applyProvider("driverless", [gpu]),
]);
await env.startShim(
  poolsConfig({
    vms: {},
    full: { limits: { nodes: 1, cpu: 8 } },
    silent: {},
    tainted: { taints: [{ key: "gpu", effect: "NoSchedule" }] },
    lost: {},
    refusing: {},
    fixed: { quantity: 0 },
    driverless: {},
  }),
);

const POLL = { interval: 1000 };
async function createPendingPod(cluster: Cluster, name: string, spec: Partial<PodSpec> = {}, cpu = "1500m") {
  const containers = [{ name: "app", image: BUSYBOX_IMAGE, resources: { requests: { cpu } } }];
  await cluster.client.create(Pods, { metadata: { namespace: "default", name }, spec: { containers, ...spec } });
  return () => nodeyardJson(["explain", `pod/${name}`, onHost, `--tenant-kubeconfig=${cluster.kubeconfig}`]);
}
const selectPool = (name: string) => ({ nodeSelector: { "karpenter.sh/nodepool": name } });
const WITH_GPU = { name: "app", image: BUSYBOX_IMAGE, resources: { limits: { [GPU]: "1" } } };
const matchDiagnosis = (reason: string, cause: string) => ({
  reason,
  cause: expect.stringContaining(cause),
  mend: expect.stringMatching(/\w/),
});
const listStepKinds = ({ steps }: { steps: { kind: string }[] }) => [...new Set(steps.map(({ kind }) => kind))];

describe("explain", { concurrent: true }, () => {
  it.for<[string, Partial<PodSpec>, string, string, string]>([
    ["gated", { schedulingGates: [{ name: "quota" }] }, "1", "Gated", "quota"],
    ["nowhere", selectPool("typo"), "1", "NoPoolMatches", "nodepool=typo"],
    ["large", selectPool("full"), "3", "NoTypeFits", "pool full is large enough for cpu=3"],
    ["intolerant", selectPool("tainted"), "1", "NotTolerated", "gpu:NoSchedule"],
    ["lost", selectPool("lost"), "1", "ProviderNotFound", '"lost" does not exist'],
    ["silent", selectPool("silent"), "1", "NotJoined", "has not joined"],
    ["fixed", selectPool("fixed"), "1", "StaticPool", "does not grow"],
    ["refused", selectPool("refusing"), "1", "OutOfStock", "so the type is in back-off"],
    ["early", { ...selectPool("driverless"), containers: [WITH_GPU] }, "1", "NodeNotReady", GPU],
  ])("the pod %s", async ([name, spec, cpu, reason, cause], { expect }) => {
    await expect
      .poll(await createPendingPod(tenant, name, spec, cpu), POLL)
      .toMatchObject(matchDiagnosis(reason, cause));
  });

  it("a pool at its limit, which status shows", async ({ expect }) => {
    await expect
      .poll(await createPendingPod(tenant, "first", selectPool("full")), POLL)
      .toMatchObject(matchDiagnosis("HasNode", "full-"));
    await expect
      .poll(await createPendingPod(tenant, "second", selectPool("full")), POLL)
      .toMatchObject(matchDiagnosis("LimitReached", "limit on nodes"));
    expect((await nodeyard(["-n", "team", "status", onHost])).out).toMatch(
      /\nteam +full +full +Available +1 +nodes 1\/1, cpu 2\/8 +24 [^]*\nteam +full-\w+ +small +Available/,
    );
    expect(await nodeyardJson(["status", "-n", "other", onHost])).toMatchObject({ pools: [], machines: [], cost: 0 });
  });

  it("a type that no host can hold, and a VM that cannot start, with the provider's message", async ({ expect }) => {
    const huge = await createPendingPod(tenant, "huge", selectPool("vms"), "40");
    const getPublishedType = async () =>
      (await host.client.get(NodeProviders, { name: "vms" }))?.status?.nodeTypes?.find(({ name }) => name === "huge");
    await expect.poll(async () => listStepKinds(await huge()), POLL).toEqual(["pod", "pool", "type"]);
    const { reason, cause } = await huge();
    expect(await getPublishedType()).toMatchObject({ reason, message: cause });
    expect((await getPublishedType())?.notChecked).toBeUndefined();

    await host.kubectl(["label", "namespace", "vms", "pod-security.kubernetes.io/enforce=restricted"]);
    const stuck = await createPendingPod(tenant, "stuck", selectPool("vms"));
    await expect.poll(async () => JSON.stringify(await stuck()), POLL).toMatch(/"kind":"VM".*violates PodSecurity/);
    expect(listStepKinds(await stuck())).toEqual(["pod", "pool", "type", "claim", "VM"]);
  });

  it("a vCluster's pod, through its copy and the policy", async ({ expect }) => {
    const policy = await host.client.create(PlacementPolicies, {
      metadata: { name: "pools" },
      spec: { namespaces: ["shared", "shop"], nodeSelector: "pool in (a,b)" },
    });
    await expect
      .poll(async () => (await host.client.get(PlacementPolicies, policy.metadata))?.status?.phase)
      .toBe("Available");
    const [denied, empty, crowded, unsynced] = await Promise.all([
      createPendingPod(virtual, "denied", { nodeSelector: { pool: "c" } }),
      createPendingPod(virtual, "empty", { nodeSelector: { pool: "b" } }),
      createPendingPod(virtual, "crowded", {}, "99"),
      createPendingPod(virtual, "unseen", {}, "1m"),
    ]);
    await expect.poll(denied, POLL).toMatchObject(matchDiagnosis("Denied", "pools"));
    await expect.poll(empty, POLL).toMatchObject(matchDiagnosis("EmptyPool", "pool=b"));
    await expect.poll(crowded, POLL).toMatchObject(matchDiagnosis("Unschedulable", "Insufficient cpu"));
    await expect.poll(unsynced, POLL).toMatchObject(matchDiagnosis("NodeNotSynced", "node-a"));
    expect(listStepKinds(await empty())).toEqual(["pod", "host pod", "policy"]);

    const labels = { app: "web" };
    const template = {
      metadata: { labels },
      spec: { nodeSelector: { pool: "c" }, containers: [{ name: "web", image: BUSYBOX_IMAGE }] },
    };
    await host.client.create(Deployments, {
      metadata: { namespace: "shop", name: "web" },
      spec: { selector: { matchLabels: labels }, template },
    });
    await expect
      .poll(async () => (await nodeyard(["explain", "web", "-n", "shop", onHost])).out, POLL)
      .toMatch(/^ReplicaSet shop\/web-.*\n\nCause: The pod was refused.*\nFix: /);
  });
});

it("status --watch prints each change", async () => {
  const child = spawn(process.execPath, [findBundle("cli"), "status", "-w", "-o", "json", onHost]);
  onTestFinished(() => void child.kill());
  let output = "";
  child.stdout.on("data", (text) => (output += text));
  await expect.poll(() => output).toContain('"name":"full"');
  await env.applyProvider("later", [small]);
  await expect.poll(() => output).toContain('"name":"later","phase":"Available"');
  expect(output.split("\n")[0]).not.toContain("later");
});

it("runs as a kubectl plugin, and finds clusters as kubectl does", async () => {
  const folder = createFolder();
  await run("ln", ["-s", findBundle("cli"), join(folder, "kubectl-nodeyard")]);
  const env = {
    PATH: `${folder}:${process.env.PATH}`,
    KUBECONFIG: [tenant.kubeconfig, join(folder, "absent"), host.kubeconfig].join(":"),
  };
  const plugin = (...args: string[]) => run(lab.tools.getPath("kubectl"), ["nodeyard", ...args], { env });
  expect(await plugin("status")).toContain("Check that it is the host");
  expect(await plugin("explain", "gated", "--context", "host", "--tenant-context=tenant")).toContain("scheduling gate");
  await expect(plugin("status", "--context=hots")).rejects.toThrow("one of tenant, host");
  await expect(plugin("status", "--context=host", "--as=nobody")).rejects.toThrow('User "nobody" cannot list');
});

it("access grants what a use needs and no more, narrows when run again, and can be revoked", async () => {
  const grant = async (...flags: string[]) => {
    const { data } = await nodeyardJson(["access", "tenant", `--kubeconfig=${tenant.kubeconfig}`, ...flags]);
    return join(createFolder({ config: atob(data.config) }), "config");
  };
  const kubeconfig = await grant();
  const canI = (...questions: string[]) =>
    Promise.all(
      questions.map((question) =>
        tenant.kubectl([`--kubeconfig=${kubeconfig}`, "auth", "can-i", ...question.split(" ")]).then(
          () => true,
          () => false,
        ),
      ),
    );
  expect(
    await canI(
      "create secrets -n kube-system",
      "list secrets -n kube-system",
      "get secrets",
      "create pods",
      "create clusterrolebindings",
    ),
  ).toEqual([true, false, false, false, false]);
  expect(readFileSync(await grant("--for=shared-nodes"), "utf8")).toBe(readFileSync(kubeconfig, "utf8"));
  await expect
    .poll(() => canI("create secrets -n kube-system", "delete pods", "create nodes", "watch pods -A"), POLL)
    .toEqual([false, false, true, true]);

  await tenant.client.delete(Secrets, { namespace: "kube-system", name: "nodeyard-token" });
  await expect.poll(() => canI("create nodes"), POLL).toEqual([false]);
  const names = await tenant.kubectl([
    `--kubeconfig=${await grant("--duration=1h")}`,
    "get",
    Nodes.plural,
    "--output=name",
  ]);
  expect(names).toContain("node/full-");
});

it("access names the server as its certificate does, where that lacks the host of --address", async () => {
  const grant = async (address: string) => {
    const flags = ["--name=far", "--for=shared-nodes", `--address=${address}`, `--kubeconfig=${tenant.kubeconfig}`];
    const text = atob((await nodeyardJson(["access", "tenant", ...flags])).data.config);
    return { text, name: parse(text).clusters[0].cluster["tls-server-name"] };
  };
  // The certificate has 127.0.0.1 and localhost, and nothing for another address of this computer.
  const relay = createServer((socket) => pipeline(socket, connect(tenant.port, "127.0.0.1"), socket, () => undefined));
  onTestFinished(() => void relay.close());
  await once(relay.listen(0, "127.0.0.2"), "listening");
  const far = await grant(`https://127.0.0.2:${(relay.address() as AddressInfo).port}`);
  const client = await Client.connect(fromKubeconfigText(far.text), { name: "test", log: lab.log });
  onTestFinished(() => client.close());
  expect([far.name, await client.get(Nodes, { name: "absent" })]).toEqual(["localhost", undefined]);

  // An ingress routes by the name that is asked for, so one that the certificate has must stay.
  expect((await grant("https://kubernetes.default.svc")).name).toBeUndefined();
});

it("takes kubectl's options for credentials, trust, impersonation and timeouts", async () => {
  const { cert, key } = await issueClientCertificate(host.authority, "visitor");
  const folder = createFolder({ cert, key, ca: host.authority.cert });
  const readStderr = async (...flags: string[]) => (await nodeyard(["status", ...flags])).err;
  const elsewhere = [`--kubeconfig=${tenant.kubeconfig}`, `--server=https://127.0.0.1:${host.port}`];
  const visitor = [`--client-certificate=${folder}/cert`, `--client-key=${folder}/key`];
  const silent = await linkTo(host);
  silent.cut();
  expect(
    await Promise.all([
      readStderr(...elsewhere, ...visitor),
      readStderr(...elsewhere, ...visitor, `--certificate-authority=${folder}/ca`),
      readStderr(onHost, visitor[0]!),
      readStderr(onHost, "--tls-server-name=other.invalid"),
      readStderr(onHost, "--as=nobody", "--as-group=one", "--as-group=system:masters"),
      readStderr(onHost, "--as-group=one"),
      readStderr(`--kubeconfig=${silent.kubeconfig}`, "--request-timeout=1"),
    ]),
  ).toEqual([
    expect.stringContaining("certificate"),
    expect.stringContaining('User "visitor" cannot list'),
    expect.stringContaining("Pass both"),
    expect.stringContaining("other.invalid"),
    "",
    expect.stringContaining("Add --as USER"),
    expect.stringContaining("no answer within 1000 ms"),
  ]);
});
