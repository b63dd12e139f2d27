// explain names the true cause of each stuck pod on auto nodes, against the real scheduler, Karpenter and shim.
import { AutoNodesEnvironment, until } from "@nodeyard/lab";
import {
  ConfigMaps,
  Events,
  NodeLabel,
  NodeProviders,
  Nodes,
  PersistentVolumeClaims,
  POOL_REPORTS_LABEL,
  ResourceQuotas,
} from "@nodeyard/types";
import { describe, it } from "vitest";
import { GPU, poolsConfig, small } from "../support/auto-nodes.ts";
import { labForFile } from "../support/lab.ts";
import {
  buildClaimSpec,
  buildContainer,
  type Spec,
  withAffinity,
  withClaim,
  withPort,
  withSpread,
  Workspace,
} from "./stuck-pods.ts";

const lab = await labForFile();
// Kubernetes would delete the pod whose node does not exist.
const env = await AutoNodesEnvironment.start(lab, {
  controllerManagerFlags: { controllers: "*,bootstrapsigner,tokencleaner,-pod-garbage-collector-controller" },
});
const { host, tenant, cloud } = env;
const POOLS = {
  plain: {},
  agents: {},
  racks: {},
  full: { limits: { nodes: 1 } },
  cordoned: { limits: { nodes: 1 } },
  silent: { limits: { nodes: 1 } },
  mute: { limits: { nodes: 1 }, joinTimeout: "3s" },
  zones: {},
  quota: {},
  fixed: { quantity: 1 },
};
for (const name of ["silent", "mute", "fixed"]) cloud.behaviours.set(name, () => ({ staysOff: true }));
cloud.behaviours.set("zones", ({ spec }) => ({ refuses: Object.values(spec.properties ?? {}).includes("west") }));
const PROPERTIES: Record<string, Record<string, string>> = {
  plain: { zone: "north" },
  racks: { rack: "r1,r2" },
  zones: { zone: "east,west" },
};
const here = new Workspace(tenant, [`--kubeconfig=${host.kubeconfig}`, `--tenant-kubeconfig=${tenant.kubeconfig}`]);
const inPool = (name: string, labels = {}): Spec => ({ nodeSelector: { "karpenter.sh/nodepool": name, ...labels } });
const [PLAIN, BIG] = [inPool("plain"), { cpu: "1500m" }];
const SOUTH = { allowedTopologies: [{ matchLabelExpressions: [{ key: NodeLabel.zone, values: ["south"] }] }] };
await Promise.all([
  ...Object.keys(POOLS).map((name) =>
    env.applyProvider(name, [{ ...small, properties: PROPERTIES[name], overhead: { kubeReserved: { cpu: "100m" } } }]),
  ),
  here.createClass("at-once", "Immediate"),
  here.createClass("later", "WaitForFirstConsumer"),
  here.createClass("southern", "WaitForFirstConsumer", SOUTH),
  here.createClass("local", "WaitForFirstConsumer", { provisioner: "kubernetes.io/no-provisioner" }),
  here.createWorkload("DaemonSet", "logs", { ...inPool("agents"), cpu: "300m" }),
  here.createWorkload("DaemonSet", "ingress", { ...inPool("agents"), ...withPort(8080) }),
]);
const shim = await env.startShim(poolsConfig({ ...POOLS, metal: {} }));

// These come first and alone, because the cloud and the kubelets run in this process, which each command holds up.
describe("a pod", { concurrent: true }, () => {
  it("whose pool is full of working nodes has the limit as its cause", async ({ expect }) => {
    await here.createPlacedPod("first", { ...inPool("full"), ...BIG });
    await here.createRefusedPod("second", { ...inPool("full"), ...BIG });
    await here.expectCause(expect, "second", "LimitReached", "pool full", "limit on nodes");
  });

  it("whose pool is full of a machine that does not join has the join", async ({ expect }) => {
    await here.createPod("waiting", { ...inPool("silent"), ...BIG });
    const { metadata } = await until("a claim", async () => (await env.listClaims("silent"))[0]);
    await here.createRefusedPod("behind", { ...inPool("silent"), ...BIG });
    await here.expectCause(expect, "behind", "NotJoined", `nodeyard logs team/${metadata.name}`, "no room for another");
  });

  it("whose pool's machines time out has the join, and the claim to look at", async ({ expect }) => {
    await here.createPod("timed-out", inPool("mute"));
    await until("a timeout", async () => (await env.listEventMessages("mute", "JoinTimeout")).length > 0);
    await here.expectCause(expect, "timed-out", "JoinTimeout", /nodeyard logs team\/mute-/);
  });

  it("whose static pool does not join has the join", async ({ expect }) => {
    await here.createRefusedPod("static", inPool("fixed"));
    await here.expectCause(expect, "static", "NotJoined", /nodeyard logs team\/fixed-/);
  });

  it("whose pool is full of a cordoned node has the cordon", async ({ expect }) => {
    const name = await here.createPlacedPod("early", inPool("cordoned"));
    await tenant.client.patch(Nodes, { name }, { spec: { unschedulable: true } });
    await until("the cordon's taint", async () =>
      (await tenant.client.get(Nodes, { name }))?.spec?.taints?.some(({ key }) => key.endsWith("/unschedulable")),
    );
    await here.createRefusedPod("late", inPool("cordoned"));
    await here.expectCause(expect, "late", "NodeCordoned", `kubectl uncordon ${name}`);
  });

  it("whose one zone is out of stock has that, though the type is available elsewhere", async ({ expect }) => {
    await here.createPod("western", inPool("zones", { [NodeLabel.zone]: "west" }));
    await until("a refusal", () => env.listRequestedClaims("zones").length > 0);
    await here.expectCause(expect, "western", "OutOfStock", "back-off in west");
  });

  it("that would exceed its skew names the domain that it cannot get", async ({ expect }) => {
    const spread = { ...inPool("racks"), ...withSpread("spread", "rack", { minDomains: 3 }) };
    await Promise.all(["spread-1", "spread-2"].map((name) => here.createPlacedPod(name, spread, { app: "spread" })));
    await here.createRefusedPod("spread-3", spread, { app: "spread" });
    await here.createRefusedPod("apart", { ...inPool("racks"), ...withAffinity("podAntiAffinity", "spread", "rack") });
    await Promise.all([
      here.expectCause(expect, "spread-3", "TopologySpread", "r1 has 1, r2 has 1", "minDomains"),
      here.expectCause(expect, "apart", "PodAntiAffinity", /r1 has default\/spread-\d, r2 has default\/spread-\d/),
    ]);
  });

  it("whose provider has stopped has that", async ({ expect }) => {
    const ssh = { privateKeySecretRef: { name: "login" }, nodeTypes: [small] };
    const { metadata } = await host.client.create(NodeProviders, { metadata: { name: "metal" }, spec: { ssh } });
    const provider = await lab.startService("metal-provider", { kubeconfig: host.kubeconfig, namespace: "team" });
    await until("a heartbeat", async () => (await host.client.get(NodeProviders, metadata))?.status?.heartbeatTime);
    await provider.stop();
    await here.createRefusedPod("unserved", inPool("metal"));
    await here.expectCause(expect, "unserved", "ProviderNotResponding", "NodeProvider metal");
  });

  it("with a claim that waits for its first consumer gets a node, and then waits for the provisioner", async ({
    expect,
  }) => {
    await here.createClaim("delayed", "later");
    await here.createPod("delayed", { ...PLAIN, ...withClaim("delayed") });
    const ref = { namespace: "default", name: "delayed" };
    await until("a chosen node", async () =>
      JSON.stringify(await tenant.client.get(PersistentVolumeClaims, ref)).includes("selected-node"),
    );
    await here.expectCause(expect, "delayed", "VolumeNotBound", "chosen the node plain-", "disks.example.com");
  });

  it("that is too big only with the DaemonSets of another pool gets a node", async ({ expect }) => {
    const node = await here.createPlacedPod("roomy", { ...PLAIN, cpu: "1700m" });
    await here.expectCause(expect, "roomy", "HasNode", node);
  });
});

describe("a pod that gets no machine", { concurrent: true }, () => {
  const addClaim = (storageClass?: string) => (name: string) => here.createClaim(name, storageClass);
  const addDeletedClaim = async (name: string) => {
    const ref = { namespace: "default", name };
    await here.createClaim(name, "later");
    await tenant.client.patch(PersistentVolumeClaims, ref, { metadata: { finalizers: ["example.com/backup"] } });
    await tenant.client.delete(PersistentVolumeClaims, ref);
  };

  it.for<[string, (name: string) => Promise<void>, string, ...string[]]>([
    ["absent", () => Promise.resolve(), "VolumeClaimNotFound"],
    ["deleted", addDeletedClaim, "VolumeClaimDeleting"],
    ["classless", addClaim(), "VolumeNotBound", "no default"],
    ["mistyped", addClaim("fats"), "StorageClassNotFound", "fats"],
    ["unprovisioned", addClaim("at-once"), "VolumeNotBound", "disks.example.com", "at-once"],
    ["unoffered", addClaim("local"), "VolumeNotBound", "no free PersistentVolume"],
    ["restricted", addClaim("southern"), "VolumeNodeConflict", "allowedTopologies", "zone=south", "zone=north"],
    [
      "zonal",
      (name) => here.createBoundClaim(name, NodeLabel.zone, "south"),
      "VolumeNodeConflict",
      "zonal-volume",
      "zone=south",
    ],
  ])("whose claim is %s", async ([name, prepare, reason, ...texts], { expect }) => {
    await prepare(name);
    await here.createRefusedPod(name, { ...PLAIN, ...withClaim(name) });
    await here.expectCause(expect, name, reason, name, ...texts);
  });

  const sidecar = buildContainer("proxy", "600m", { restartPolicy: "Always" });
  const ephemeral = { volumeClaimTemplate: { spec: buildClaimSpec("fats") } };
  const inZone = {
    nodeSelectorTerms: [{ matchExpressions: [{ key: NodeLabel.zone, operator: "In", values: ["south"] }] }],
  };

  it.for<[string, Spec, string, ...string[]]>([
    ["ephemeral", { volumes: [{ name: "tmp", ephemeral }] }, "StorageClassNotFound", "ephemeral-tmp", "fats"],
    ["reserved", { cpu: "2" }, "NoTypeFits", "of its 2 cpu, reservations take 100m and 1900m is allocatable"],
    [
      "crowded",
      { ...inPool("agents"), cpu: "1700m" },
      "NoTypeFits",
      "(default/logs 300m, default/ingress 10m)",
      "leaves 1590m",
    ],
    [
      "sidecar",
      { ...inPool("agents"), cpu: "1", initContainers: [sidecar] },
      "NoTypeFits",
      "needs 1600m",
      "600m for sidecars",
    ],
    ["init", { initContainers: [buildContainer("migrate", "1950m")] }, "NoTypeFits", "needs 1950m", "init container"],
    [
      "device",
      { containers: [buildContainer("app", "1", { resources: { limits: { [GPU]: "1" } } })] },
      "NoTypeFits",
      `plain has ${GPU}`,
    ],
    ["port", { ...inPool("agents"), ...withPort(8080) }, "HostPortInUse", "8080/TCP", "default/ingress"],
    [
      "elsewhere",
      { affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: inZone } } },
      "NoPoolMatches",
      "pool plain",
      "zone=south",
      "zone=north",
    ],
    ["lonely", withAffinity("podAffinity", "cache", NodeLabel.hostname), "PodAffinity", "app=cache", "no such pod"],
    ["unlabelled", withSpread("web", "rack"), "TopologySpread", "no label rack"],
    ["gated", { schedulingGates: [{ name: "example.com/quota" }] }, "Gated", "example.com/quota"],
  ])("that is %s", async ([name, spec, reason, ...texts], { expect }) => {
    await here.createRefusedPod(name, { ...PLAIN, ...spec });
    await here.expectCause(expect, name, reason, ...texts);
  });

  it("for a scheduler that does not run is not Karpenter's", async ({ expect }) => {
    await here.createPod("volcanic", { ...PLAIN, schedulerName: "volcano" });
    await here.expectCause(expect, "volcanic", "SchedulerNotFound", "volcano");
  });

  it("that names a node that does not exist has no node", async ({ expect }) => {
    await here.createPod("pinned", { nodeName: "worker-9" });
    await here.expectCause(expect, "pinned", "NodeNotFound", "worker-9");
  });

  it("whose cause is not checked gets the words of the scheduler and of Karpenter", async ({ expect }) => {
    await here.createPod("dynamic", { ...PLAIN, resourceClaims: [{ name: "gpu", resourceClaimName: "gpu" }] });
    await here.expectCause(expect, "dynamic", "ResourceClaimNotFound", "ResourceClaim gpu");
    await here.createResourceClaim("gpu");
    const fieldSelector = "involvedObject.name=dynamic,source=karpenter";
    const [event] = await until("Karpenter's event", async () => {
      const events = await tenant.client.list(Events, { fieldSelector });
      return events.length > 0 && events;
    });
    await here.expectCause(expect, "dynamic", "KarpenterRefuses", "does not know", "scheduler says", event!.message!);
  });

  it("of a StatefulSet is found by the StatefulSet's name", async ({ expect }) => {
    const volumeClaimTemplates = [{ metadata: { name: "data" }, spec: buildClaimSpec("fats") }];
    await here.createWorkload("StatefulSet", "db", PLAIN, { volumeClaimTemplates });
    await here.expectCause(expect, "statefulset/db", "StorageClassNotFound", "data-db-0");
    expect(await here.explain("db")).toMatchObject({ pod: "default/db-0", reason: "StorageClassNotFound" });
  });
});

it("a user who may not read the host gets the tenant's causes, and is told what was not checked", async ({
  expect,
}) => {
  const limited = here.as(...here.flags, "--as=nobody");
  const [volume, size] = await Promise.all([limited.explain("mistyped"), limited.explain("crowded")]);
  expect(volume.reason).toBe("StorageClassNotFound");
  expect(size.reason).toMatch(/^(KarpenterRefuses|NotYetClaimed|Unknown)$/);
  expect(size.steps).toContainEqual({
    kind: "check",
    name: "pool reports",
    finding: expect.stringContaining('"nobody" cannot list'),
  });
});

// From here on every pool is affected.
it("the host's quota on claims is named", async ({ expect }) => {
  const hard = { "count/machineclaims.nodeyard.dev": "0" };
  const ref = { namespace: "team", name: "machines" };
  await host.client.create(ResourceQuotas, { metadata: ref, spec: { hard } });
  // The quota's controller takes up to 30 s to learn of a new CRD, and would then write this.
  await host.client.patch(ResourceQuotas, ref, { status: { hard, used: hard } }, { subresource: "status" });
  await here.createRefusedPod("over-quota", inPool("quota"));
  await here.expectCause(expect, "over-quota", "QuotaExceeded", "team/machines", "count/machineclaims.nodeyard.dev");
});

it("a dead shim is the cause, and its last report is not used", async ({ expect }) => {
  await shim.stop("SIGKILL");
  // The API server's record of the last report is moved back, to save a minute. It takes that only with another change.
  const [{ metadata } = expect.unreachable()] = await host.client.list(ConfigMaps, {
    labelSelector: POOL_REPORTS_LABEL,
  });
  const managedFields = metadata.managedFields?.map((entry) => ({ ...entry, time: "2026-01-01T00:00:00Z" }));
  await host.client.patch(ConfigMaps, metadata, { metadata: { managedFields, labels: { aged: "true" } } });
  await Promise.all([
    ...["second", "waiting", "over-quota"].map((name) =>
      here.expectCause(expect, name, "ShimNotResponding", "tenant team"),
    ),
    here.expectCause(expect, "mistyped", "StorageClassNotFound"),
  ]);
});
