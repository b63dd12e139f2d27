// explain names the true cause of each stuck pod where no pool adds nodes: in a plain cluster, and on shared nodes.
import { installWebhook, until } from "@nodeyard/lab";
import {
  formatMicroTimestamp,
  Leases,
  namespaced,
  NodeLabel,
  Nodes,
  PlacementPolicies,
  ResourceQuotas,
  isConditionTrue,
} from "@nodeyard/types";
import { describe, it } from "vitest";
import { nodeyard } from "../support/cli.ts";
import { labForFile } from "../support/lab.ts";
import { addNodeObjects } from "../support/placement.ts";
import { bestTier, requireRealMachines } from "../support/tier.ts";
import { buildContainer, type Spec, withAffinity, withClaim, withPort, withSpread, Workspace } from "./stuck-pods.ts";

const lab = await labForFile(bestTier.tier);
// Most nodes have no kubelets, and Kubernetes would delete the pod whose node does not exist.
const controllers = "*,bootstrapsigner,tokencleaner,-node-lifecycle-controller,-pod-garbage-collector-controller";
const [host, virtual] = await Promise.all([
  lab.addCluster("host", { controllerManagerFlags: { controllers } }),
  lab.addCluster("virtual", { kind: "api-only" }),
]);
const NODES = ["ports", "cordoned", "tainted", "dead", "busy", "daemon", "a", "b", "shared", "outside", "single"];
await Promise.all([
  host.addNamespace("nodeyard").then(async () => (await installWebhook(lab, host, {})).start()),
  lab.addVCluster(host, virtual, { name: "vc", namespace: "vc" }),
  bestTier.tier === "real" && addRealNode(),
  ...NODES.map(async (name) => {
    const group = name.length === 1 ? { group: "pair", [NodeLabel.zone]: name } : { group: name };
    await addNodeObjects(host, { [name]: { ...group, [NodeLabel.hostname]: name } });
    const ready =
      name === "dead" ? { status: "Unknown", message: "Kubelet stopped posting node status." } : { status: "True" };
    await host.client.patch(
      Nodes,
      { name },
      { status: { conditions: [{ type: "Ready", ...ready }] } },
      { subresource: "status" },
    );
  }),
]);
const taint = (name: string, key: string) =>
  host.client.patch(Nodes, { name }, { spec: { taints: [{ key, effect: "NoSchedule" }] } });
const policy = { metadata: { name: "pool" }, spec: { namespaces: ["vc"], nodeSelector: "group=shared" } };
await Promise.all([
  host.client.patch(Nodes, { name: "cordoned" }, { spec: { unschedulable: true } }),
  taint("tainted", "gpu"),
  taint("dead", "node.kubernetes.io/unreachable"),
  host.client.create(PlacementPolicies, policy),
]);
await until("the policy", async () =>
  isConditionTrue((await host.client.get(PlacementPolicies, policy.metadata))!, "Registered"),
);

const onHost = `--kubeconfig=${host.kubeconfig}`;
const here = new Workspace(host, [onHost]);
const shared = new Workspace(virtual, [onHost, `--tenant-kubeconfig=${virtual.kubeconfig}`]);
const on = (group: string, labels: object = {}): Spec => ({ nodeSelector: { group, ...labels } });

/** Without the node controller, nothing else takes a new node's taint off. */
async function addRealNode(): Promise<void> {
  const untaint = () => host.client.patch(Nodes, { name: "real" }, { spec: { taints: null } });
  await Promise.all([lab.addNode(host, "real"), until("the real node", untaint, { timeoutMs: 120_000 })]);
}

async function createQuota(namespace: string, name: string, hard: Record<string, string>): Promise<void> {
  const { metadata } = await host.client.create(ResourceQuotas, { metadata: { namespace, name }, spec: { hard } });
  await until("the quota's count", async () => (await host.client.get(ResourceQuotas, metadata))?.status?.used);
}

describe("in a cluster with no pool, a pod", { concurrent: true }, () => {
  it.for<[string, Spec, string, ...string[]]>([
    ["nowhere", on("typo"), "NoNodeMatches", "group=typo", "no pool that creates nodes"],
    ["cordoned", on("cordoned"), "NodeCordoned", "kubectl uncordon cordoned"],
    ["cordoned-and-large", { ...on("cordoned"), cpu: "101" }, "Unschedulable", "it has 100 cpu allocatable"],
    ["tainted", on("tainted"), "NotTolerated", "gpu:NoSchedule on tainted"],
    ["unready", on("dead"), "NodeNotReady", "node dead", "stopped posting"],
  ])("that is %s", async ([name, spec, reason, ...texts], { expect }) => {
    await here.createRefusedPod(name, spec);
    await here.expectCause(expect, name, reason, ...texts);
  });

  it("that finds its node full gets the sum", async ({ expect }) => {
    await here.createPlacedPod("hog", { ...on("busy"), cpu: "90" });
    await here.createRefusedPod("squeezed", { ...on("busy"), cpu: "11" });
    await here.expectCause(expect, "squeezed", "Unschedulable", "(default/hog 90)", "leaves 10", "Insufficient cpu");
  });

  it("of a DaemonSet is held by its own node", async ({ expect }) => {
    await here.createPlacedPod("resident", { ...on("daemon"), cpu: "100" });
    await here.createWorkload("DaemonSet", "agent", on("daemon"));
    await here.expectCause(
      expect,
      "ds/agent",
      "Unschedulable",
      "belongs to a DaemonSet",
      "default/resident",
      "PriorityClass",
    );
  });

  it("whose host port is taken names the pod that has it", async ({ expect }) => {
    await here.createPlacedPod("listener", { ...on("ports"), ...withPort(80) });
    await here.createRefusedPod("rival", { ...on("ports"), ...withPort(80) });
    await here.expectCause(expect, "rival", "HostPortInUse", "default/listener has 80/TCP on ports");
  });

  it("that another keeps away, or whose volume another has, names that pod", async ({ expect }) => {
    await here.createBoundClaim("exclusive", "group", "single", ["ReadWriteOncePod"]);
    const antiAffinity = withAffinity("podAntiAffinity", "noisy", NodeLabel.hostname);
    await here.createPlacedPod("quiet", { ...withClaim("exclusive"), ...antiAffinity });
    await here.createRefusedPod("noisy", on("single"), { app: "noisy" });
    await here.createRefusedPod("borrower", withClaim("exclusive"));
    await here.expectCause(expect, "noisy", "PodAntiAffinity", "single has default/quiet");
    await here.expectCause(expect, "borrower", "VolumeInUse", "default/quiet");
  });

  it("that must go to zone b is told from the others that must", async ({ expect }) => {
    const inA = on("pair", { [NodeLabel.zone]: "a" });
    await here.createPlacedPod("in-a", inA, { app: "web" });
    await here.createPlacedPod("in-b", on("pair", { [NodeLabel.zone]: "b" }), { app: "cache" });
    await here.createBoundClaim("in-b", NodeLabel.zone, "b");
    const cases: [string, Spec, string, string][] = [
      [
        "skewed",
        withSpread("web", NodeLabel.zone, { nodeAffinityPolicy: "Ignore" }),
        "TopologySpread",
        "b has 0, a has 1",
      ],
      ["repelled", withAffinity("podAntiAffinity", "web", NodeLabel.zone), "PodAntiAffinity", "a has default/in-a"],
      ["attracted", withAffinity("podAffinity", "cache", NodeLabel.zone), "PodAffinity", "b has default/in-b"],
      ["stored", withClaim("in-b"), "VolumeNodeConflict", "in-b-volume"],
    ];
    await Promise.all(
      cases.map(async ([name, spec, reason, text]) => {
        await here.createRefusedPod(name, { ...inA, ...spec }, { app: "web" });
        await here.expectCause(expect, name, reason, text, "rules out the node a");
      }),
    );
  });

  it("of a scheduler that runs is told from one of a scheduler that has died", async ({ expect }) => {
    for (const [name, renewed] of [
      ["gang", Date.now() + 3_600_000],
      ["retired", 0],
    ] as const) {
      const spec = { holderIdentity: name, renewTime: formatMicroTimestamp(new Date(renewed)) };
      await host.client.create(Leases, { metadata: { namespace: "kube-system", name }, spec });
      await here.createPod(name, { schedulerName: name });
    }
    await here.expectCause(expect, "gang", "OtherScheduler", "gang, which runs");
    await here.expectCause(expect, "retired", "SchedulerNotFound", "Start retired");
  });

  it.for<[string, string, string]>([
    ["worker-9", "NodeNotFound", "no such node"],
    ["dead", "NodeNotReady", "stopped posting"],
  ])("that names the node %s", async ([nodeName, reason, text], { expect }) => {
    await here.createPod(`on-${nodeName}`, { nodeName });
    await here.expectCause(expect, `on-${nodeName}`, reason, nodeName, text);
  });

  const unpullable = buildContainer("app", "10m", { image: "Not-An-Image" });
  const mounting = buildContainer("app", "10m", { volumeMounts: [{ name: "keys", mountPath: "/keys" }] });
  const volumes = [{ name: "keys", secret: { secretName: "absent" } }];

  it.for<[string, Spec, string, string]>([
    ["rejected", { cpu: "17" }, "KubeletRejected", "OutOfcpu"],
    ["misnamed", { containers: [unpullable] }, "HasNode", "InvalidImageName"],
    ["unmounted", { containers: [mounting], volumes }, "HasNode", 'secret "absent" not found'],
  ])("that is %s on a real node quotes its kubelet", async ([name, spec, reason, text], context) => {
    requireRealMachines(context);
    await here.createPod(name, { nodeName: "real", hostNetwork: true, ...spec });
    await here.expectCause(context.expect, name, reason, "bound to the node real", text);
  });

  it("that a quota or a LimitRange refuses is explained by its workload", async ({ expect }) => {
    const [counted, ranged] = await Promise.all([here.enter("counted"), here.enter("ranged")]);
    await createQuota("counted", "compute", { "requests.cpu": "1" });
    const limits = [{ type: "Container", min: { cpu: "500m" } }];
    await host.client.create(namespaced("v1", "LimitRange"), {
      metadata: { namespace: "ranged", name: "sizes" },
      spec: { limits },
    });
    await counted.createWorkload("Deployment", "web", { cpu: "2" });
    await counted.createWorkload("StatefulSet", "db", { cpu: "2" });
    await counted.createWorkload("Deployment", "idle", {}, { replicas: 0 });
    await ranged.createWorkload("Job", "report", {});
    await Promise.all([
      counted.expectCause(expect, "deployment/web", "Denied", "Raise the ResourceQuota compute", "requests.cpu=2"),
      counted.expectCause(expect, "db-0", "Denied", "Raise the ResourceQuota compute"),
      counted.expectCause(expect, "deploy/idle", "NoPods", "scaled to 0"),
      ranged.expectCause(expect, "job/report", "Denied", "LimitRange", "minimum cpu usage per Container is 500m"),
    ]);
  });

  it("in a namespace that is named as a kind is still found, and a missing workload is an error", async ({
    expect,
  }) => {
    await (await here.enter("jobs")).createRefusedPod("nightly", on("typo"));
    expect(await here.explain("jobs/nightly")).toMatchObject({ pod: "jobs/nightly", reason: "NoNodeMatches" });
    expect(await nodeyard(["explain", "job/absent", onHost])).toMatchObject({
      code: 2,
      err: expect.stringContaining("There is no Job absent in the namespace default"),
    });
  });
});

describe("on shared nodes, a pod", { concurrent: true }, () => {
  it.for(["outside", "worker-9"])("that names the node %s has the webhook's denial", async (nodeName, { expect }) => {
    await shared.createPod(nodeName, { nodeName });
    await shared.expectCause(expect, nodeName, "Denied", `"${nodeName}", which is outside the pool group=shared`);
  });

  it("is held by the host's pods, which the tenant cannot see", async ({ expect }) => {
    await here.createPlacedPod("neighbour", { ...on("shared"), ...withPort(443) });
    await shared.createPod("frontend", withPort(443));
    await shared.expectCause(expect, "frontend", "HostPortInUse", "default/neighbour has 443/TCP on shared");
    const { steps } = await shared.explain("frontend");
    expect(steps.map(({ kind }: { kind: string }) => kind)).toEqual(["pod", "host pod", "policy"]);
  });

  it("with an affinity to no pod has that", async ({ expect }) => {
    await shared.createPod("follower", withAffinity("podAffinity", "leader", NodeLabel.hostname));
    await shared.expectCause(expect, "follower", "PodAffinity", "app=leader");
  });

  it("that the host's quota refuses names the quota, and where it is", async ({ expect }) => {
    await createQuota("vc", "tenant", { "requests.cpu": "4" });
    await shared.createPod("greedy", { cpu: "5" });
    await shared.expectCause(
      expect,
      "greedy",
      "Denied",
      "ResourceQuota tenant in the vCluster's namespace on the host",
    );
  });
});
