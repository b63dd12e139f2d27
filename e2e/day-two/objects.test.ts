// `nodeyard explain` for nodes, claims and Services, against the real Karpenter, vm-provider and cloud-controller.
import { readFileSync } from "node:fs";
import { getObjectPath } from "@nodeyard/kube";
import { ARCH, AutoNodesEnvironment, installRelease, resolveInRepository, until } from "@nodeyard/lab";
import {
  MachineClaims,
  NodeProviders,
  Nodes,
  PodDisruptionBudgets,
  Pods,
  type Service,
  Services,
} from "@nodeyard/types";
import { beforeAll, describe, expect, it } from "vitest";
import { parse } from "yaml";
import { listNodeClaims, poolsConfig, small } from "../support/auto-nodes.ts";
import { nodeyard, nodeyardJson } from "../support/cli.ts";
import { labForFile } from "../support/lab.ts";

const lab = await labForFile();
const [host, tenant] = await Promise.all([lab.addCluster("host"), lab.addCluster("tenant")]);
await Promise.all([
  ...["team", "nodeyard", "vms"].map((name) => host.addNamespace(name)),
  host.installChartDefinitions("vm-provider"),
  lab.addKubeVirt(host),
  lab.addNode(host, "node-a"),
]);
const env = new AutoNodesEnvironment(lab, host, tenant);
lab.addCloud(host).behaviours.set("silent", () => ({ staysOff: true }));

const consolidating = { provider: "cloud", disruption: { consolidateAfter: "0s" } };
const { spec: vms } = parse(readFileSync(resolveInRepository("examples/node-provider-kubevirt.yaml"), "utf8"));
vms.kubeVirt.nodeTypes = [small];
const balancing = { loadBalancer: { class: "lab/nginx" } };
const [balancer] = await Promise.all([
  installRelease(tenant, "cloud-controller", { namespace: "cloud", name: "cloud-controller-cloud" }, balancing).then(
    (release) => lab.startService("cloud-controller", release),
  ),
  host.client.create(NodeProviders, {
    metadata: { name: "vms" },
    spec: { ...vms, properties: { "kubernetes.io/arch": ARCH } },
  }),
  lab.startService("vm-provider", { kubeconfig: host.kubeconfig, namespace: "nodeyard" }),
  ...["cloud", "silent", "full"].map((name) => env.applyProvider(name, [small])),
]);
await env.startShim(
  poolsConfig({
    fixed: { provider: "cloud", quantity: 1 },
    never: { provider: "cloud" },
    deleted: { provider: "cloud" },
    busy: consolidating,
    budgeted: consolidating,
    pinned: consolidating,
    frozen: { provider: "cloud", disruption: { consolidateAfter: "0s", budgets: [{ nodes: "0" }] } },
    patient: { provider: "cloud", disruption: { consolidateAfter: "1h" } },
    full: { limits: { nodes: 1 } },
    silent: {},
    vms: {},
  }),
);

const POLL = { interval: 1500, timeout: 100_000 };
const onHost = `--kubeconfig=${host.kubeconfig}`;
const inTenant = `--tenant-kubeconfig=${tenant.kubeconfig}`;
const explain =
  (...args: string[]) =>
  () =>
    nodeyardJson(["explain", ...args, onHost]);
const because = (reason: string, cause: RegExp) => ({ reason, cause: expect.stringMatching(cause) });

/** Resolves with the name of the workload's node, which is also that of its claim. */
async function runOnNode(pool: string): Promise<string> {
  await env.deploy(pool);
  return until(`a pod of ${pool}`, async () => (await env.listPodNodes(pool))[0], { timeoutMs: 100_000 });
}

function addBudget(app: string) {
  const spec = { minAvailable: 1, selector: { matchLabels: { app } } };
  return tenant.client.create(PodDisruptionBudgets, { metadata: { namespace: "default", name: `${app}-pdb` }, spec });
}

function expose(name: string, spec: Service["spec"]) {
  const metadata = { namespace: "default", name };
  return tenant.client.create(Services, { metadata, spec: { ports: [{ port: 80 }], ...spec } });
}

describe("a node", { concurrent: true, timeout: 240_000 }, () => {
  it("of a static pool stays although it is idle", async ({ expect }) => {
    const node = await until("the static node", async () => (await env.listNodes("fixed"))[0]);
    await expect
      .poll(explain("node", node.metadata.name, inTenant), POLL)
      .toMatchObject({ node: node.metadata.name, ...because("StaticPool", /fixed, which keeps 1/) });
  });

  it.for([
    ["never", "ConsolidationOff", /consolidateAfter: Never/],
    ["frozen", "PoolBudget", /no pod .* budget of the pool frozen allows 0/],
    ["patient", "IdleTooBriefly", /keeps an idle node for 3600s/],
  ] as const)("of the pool %s stays idle, for the reason %s", async ([pool, reason, cause], { expect }) => {
    const node = await runOnNode(pool);
    await env.undeploy(pool);
    await expect.poll(explain(`node/${node}`, inTenant), POLL).toMatchObject(because(reason, cause));
  });

  it("that is needed names its pod, and quotes Karpenter", async ({ expect }) => {
    await expect
      .poll(explain(`node/${await runOnNode("busy")}`, inTenant), POLL)
      .toMatchObject(because("InUse", /runs the pod default\/busy-.* Karpenter said at /));
  });

  it("whose pod has a budget names both", async ({ expect }) => {
    await addBudget("budgeted");
    await expect
      .poll(explain(`node/${await runOnNode("budgeted")}`, inTenant), POLL)
      .toMatchObject(
        because("DisruptionBlocked", /default\/budgeted-\S+ is held by the PodDisruptionBudget budgeted-pdb/),
      );
  });

  it("with do-not-disrupt stays idle", async ({ expect }) => {
    const name = await runOnNode("pinned");
    await tenant.client.patch(
      Nodes,
      { name },
      { metadata: { annotations: { "karpenter.sh/do-not-disrupt": "true" } } },
    );
    await env.undeploy("pinned");
    await expect.poll(explain(`no/${name}`, inTenant), POLL).toMatchObject(because("DoNotDisrupt", /annotation/));
  });

  it("that has drifted in a full pool says what changed, and why it is not replaced", async ({ expect }) => {
    const name = await runOnNode("full");
    await env.applyProvider("full", [small], "second");
    await expect
      .poll(explain(`node/${name}`, inTenant), POLL)
      .toMatchObject(because("ReplacementBlocked", /TemplateChanged.*limit on nodes/));
  });

  it("whose claim is deleted names what holds its drain, also from the host alone", async ({ expect }) => {
    await addBudget("deleted");
    const name = await runOnNode("deleted");
    await expect.poll(explain(`claim/${name}`), POLL).toMatchObject({ claim: `team/${name}`, reason: "MachineReady" });
    await host.client.delete(MachineClaims, { namespace: "team", name });
    const blocked = because("DrainBlocked", /claim is deleted.* default\/deleted-\S+ is held by .* deleted-pdb/);
    await expect.poll(explain(`node/${name}`, inTenant), POLL).toMatchObject(blocked);
    await expect.poll(explain(`machineclaim/team/${name}`), POLL).toMatchObject(blocked);
  });

  it("of the host names the tenant's budget that holds up its drain", async ({ expect }) => {
    await addBudget("vms");
    await runOnNode("vms");
    await expect.poll(explain("node/node-a"), POLL).toMatchObject({ reason: "NotManaged" });
    const [{ metadata }] = (await host.client.list(Pods, { namespace: "vms" })) as [Service];
    await host.kubectl(["cordon", "node-a"]);
    const body = { apiVersion: "policy/v1", kind: "Eviction", metadata: { namespace: "vms", name: metadata.name } };
    const eviction = host.client.json({ method: "POST", path: `${getObjectPath(Pods, metadata)}/eviction`, body });
    await expect(eviction).rejects.toThrow(/evacuation/i);
    await expect
      .poll(explain("node/node-a"), POLL)
      .toMatchObject(because("DrainBlocked", /host is being drained.* default\/vms-\S+ is held by .* vms-pdb/));
  });

  it("that never joins is explained by its claim and its NodeClaim", async ({ expect }) => {
    await env.deploy("silent");
    const claim = await until("the claim", async () => (await env.listClaims("silent"))[0]);
    const [nodeClaim] = await listNodeClaims(env, "silent");
    const expected = {
      reason: "NotJoined",
      mend: expect.stringContaining(`nodeyard logs team/${claim.metadata.name}`),
    };
    await expect.poll(explain("claim", claim.metadata.name), POLL).toMatchObject(expected);
    await expect.poll(explain(`nodeclaim/${nodeClaim!.metadata.name}`, inTenant), POLL).toMatchObject(expected);
  });
});

describe("a Service", () => {
  // A simulated pod has no address, and so no endpoint.
  beforeAll(async () => {
    const [pod] = await tenant.client.list(Pods, { labelSelector: "app=busy" });
    const status = { podIP: "10.244.0.9", podIPs: [{ ip: "10.244.0.9" }] };
    await tenant.client.patch(Pods, pod!.metadata, { status }, { subresource: "status" });
  });
  const balanced = { type: "LoadBalancer", loadBalancerClass: "lab/nginx" };

  it.concurrent.for<[string, Service["spec"], string, RegExp]>([
    ["unserved", { type: "LoadBalancer" }, "NoLoadBalancer", /without a loadBalancerClass/],
    ["mistyped", { ...balanced, loadBalancerClass: "lab/ngnix" }, "NoLoadBalancer", /loadBalancerClass lab\/ngnix/],
    ["without-proxy", balanced, "UnAvailableLoadBalancer", /No proxy runs/],
    ["empty", { selector: { app: "nothing" } }, "NoPodSelected", /app=nothing/],
    ["waiting", { selector: { app: "silent" } }, "NotJoined", /has not joined/],
    ["misnamed", { selector: { app: "busy" }, ports: [{ port: 80, targetPort: "web" }] }, "PortNotFound", /port web/],
    ["working", { selector: { app: "busy" } }, "Served", /ready endpoints/],
  ])("named %s says what is wrong", async ([name, spec, reason, cause], { expect }) => {
    await expose(name, spec);
    await expect
      .poll(explain(`svc/${name}`, inTenant), POLL)
      .toMatchObject({ service: `default/${name}`, ...because(reason, cause) });
  });

  it.concurrent("of a vCluster is followed to its copy on the host", async ({ expect }) => {
    const { metadata, spec } = await expose("copied", { type: "LoadBalancer" });
    // The stand-in for vCluster copies no Services.
    const copy = await host.client.create(Services, {
      metadata: {
        namespace: "team",
        name: "copied-x-default-x-vc",
        labels: { "vcluster.loft.sh/managed-by": "vc" },
        annotations: { "vcluster.loft.sh/object-uid": metadata.uid! },
      },
      spec: { type: spec?.type, ports: [{ port: 80 }] },
    });
    expect(await explain("svc/copied", inTenant)()).toMatchObject({
      reason: "NoLoadBalancer",
      steps: [{ name: "default/copied" }, { kind: "host Service", name: "team/copied-x-default-x-vc" }],
    });
    const status = { loadBalancer: { ingress: [{ ip: "192.0.2.1" }] } };
    await host.client.patch(Services, copy.metadata, { status }, { subresource: "status" });
    expect(await explain("svc/copied", inTenant)()).toMatchObject({ reason: "NotSynced" });
  });

  it("does not quote the last warning of a cloud-controller that has stopped", async () => {
    await balancer.stop();
    await expect
      .poll(explain("service/default/without-proxy", inTenant), POLL)
      .toMatchObject(because("ControllerNotResponding", /cloud in this cluster/));
  });
});

it("takes services/web for a pod, if only that exists", async () => {
  await tenant.addNamespace("services");
  const spec = { schedulingGates: [{ name: "lab/wait" }], containers: [{ name: "app", image: "none" }] };
  await tenant.client.create(Pods, { metadata: { namespace: "services", name: "web" }, spec });
  expect(await explain("services/web", inTenant)()).toMatchObject({ pod: "services/web", reason: "Gated" });
});

it.each([
  ["node/gone", "There is no node gone."],
  ["service/gone", "There is no Service gone in the namespace default."],
  ["nodeclaim/gone", "There is no NodeClaim gone."],
  ["claim/gone", "nodeyard logs gone"],
  ["node/", "lacks a name"],
])("refuses %s", async (target, message) => {
  expect(await nodeyard(["explain", target, onHost])).toMatchObject({ code: 2, err: expect.stringContaining(message) });
});

it("says that it is the tenant which cannot be reached", async () => {
  const down = tenant.writeKubeconfig({ token: "any" }, await lab.port());
  expect(await nodeyard(["explain", "web", onHost, `--tenant-kubeconfig=${down}`])).toMatchObject({
    code: 1,
    err: expect.stringMatching(/^The tenant's API server cannot be reached .*ECONNREFUSED.*nodeyard status/),
  });
});
