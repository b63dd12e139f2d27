import { AutoNodesEnvironment, CloudControllerManagerStandIn, type InstanceLookup, until } from "@nodeyard/lab";
import { isConditionTrue, isDeleting, MachineClaims, NodeClaims, NodeLabel, Nodes } from "@nodeyard/types";
import { describe, it } from "vitest";
import { countCreatedNodeClaims, getNames, listNodeClaims, poolsConfig, SLOWLY, small } from "../support/auto-nodes.ts";
import { nodeyardJson } from "../support/cli.ts";
import { labForFile } from "../support/lab.ts";
import { createNativeIdHelpers, formatNativeId } from "../support/native-ids.ts";

const lab = await labForFile();
const env = await AutoNodesEnvironment.start(lab);
const { host, tenant, cloud } = env;
const { applyNativeProvider, setIds, waitForMachine, getNode, getClaim, listIds } = createNativeIdHelpers(env);
const STATUS = { subresource: "status" } as const;

const pools = {
  late: {},
  early: { nodeLabels: { team: "a" } },
  fixed: { quantity: 2 },
  mixed: {},
  reused: {},
  forged: {},
  mute: { joinTimeout: "15s", limits: { nodes: 1 } },
  other: {},
  killed: {},
  unready: {},
};
const large = { name: "large", resources: { cpu: 8, memory: "8Gi" } };
await Promise.all([
  ...Object.keys(pools).map((name) => applyNativeProvider(name)),
  applyNativeProvider("named", [{ ...small, properties: { zone: "b" } }]),
  applyNativeProvider("priced", [small, large]),
]);
await setIds("mixed", "nodeyard");
for (const name of ["late", "mute", "other", "killed", "unready"]) cloud.behaviours.delete(name);
const start = (rest: object) =>
  env.startShim(poolsConfig({ ...pools, named: {}, priced: { disruption: { consolidateAfter: "0s" } } }, rest));
const waitForPod = (pool: string) => until(`the pod of ${pool}`, async () => (await env.listPodNodes(pool))[0]);
const explain = async (object: string) =>
  JSON.stringify(
    await nodeyardJson([
      "explain",
      object,
      `--kubeconfig=${host.kubeconfig}`,
      `--tenant-kubeconfig=${tenant.kubeconfig}`,
    ]),
  );
await start({});

describe("with no cloud controller", { concurrent: true }, () => {
  it("Karpenter follows a NodeClaim whose ID changes before it is registered", async ({ expect }) => {
    await env.deploy("late");
    const name = await waitForMachine("late");
    await expect.poll(() => explain(`node/${name}`).catch(String)).toContain("NoProviderID");
    expect(await listIds("late")).toEqual([`nodeyard://team/${name}`]);
    cloud.reportId(name, formatNativeId(name));

    expect(await waitForPod("late")).toBe(name);
    expect(await listIds("late")).toEqual([formatNativeId(name)]);
    expect((await getNode(name))?.spec?.providerID).toBe(formatNativeId(name));
    await expect.poll(async () => (await getClaim(name))?.status?.stage).toBe("Ready");
    expect(await explain(`node/${name}`)).toContain(`team/${name}`);
    // If Karpenter still counted a node under the first ID, this pod would wait for that one.
    await env.deploy("late", { replicas: 2 });
    const second = await waitForMachine("late", name);
    cloud.reportId(second, formatNativeId(second));
    await expect.poll(() => env.listPodNodes("late")).toEqual([name, second].sort());
    expect(countCreatedNodeClaims(env, "late")).toBe(2);

    await env.undeploy("late");
    for (const each of [name, second]) await tenant.client.delete(Nodes, { name: each });
    const listLeft = async () => [await env.listClaims("late"), await listIds("late"), await env.listNodes("late")];
    await expect.poll(listLeft).toEqual([[], [], []]);
    expect([name, second].filter((each) => cloud.machines.has(each))).toEqual([]);
  });

  it("a Node has an ID that is known early before its kubelet comes, and is registered only then", async ({
    expect,
  }) => {
    cloud.behaviours.set("early", ({ metadata }) => ({ staysOff: true, providerId: formatNativeId(metadata.name) }));
    await env.deploy("early");
    const name = await waitForMachine("early");
    await expect.poll(async () => (await getNode(name))?.spec?.providerID).toBe(formatNativeId(name));
    expect(await explain(`node/${name}`)).toContain("NotJoined");
    expect(await listIds("early")).toEqual([`nodeyard://team/${name}`]);
    await cloud.switchOn(name);
    expect(await waitForPod("early")).toBe(name);
    expect((await getNode(name))?.metadata.labels).toMatchObject({
      team: "a",
      "vcluster.loft.sh/node-provider": "early",
    });
  });

  it("a change of the provider's setting holds for new nodes only", async ({ expect }) => {
    await env.deploy("mixed");
    const old = await waitForPod("mixed");
    await setIds("mixed", "native");
    await env.deploy("mixed", { replicas: 2 });
    const name = await waitForMachine("mixed", old);
    await expect.poll(() => env.listPodNodes("mixed")).toHaveLength(2);
    expect(await listIds("mixed")).toEqual([formatNativeId(name), `nodeyard://team/${old}`]);
  });

  it("a machine waits for an ID that another has, and outlasts that one's deletion", async ({ expect }) => {
    cloud.behaviours.set("reused", () => ({ providerId: "metal://rack/1" }));
    await env.deploy("reused");
    const first = await waitForPod("reused");
    await env.deploy("reused", { replicas: 2 });
    const second = await waitForMachine("reused", first);
    await expect.poll(() => explain(`machineclaim/${second}`)).toContain("DuplicateProviderID");
    expect(await listIds("reused")).toEqual(["metal://rack/1", `nodeyard://team/${second}`]);
    await env.undeploy("reused");
    await tenant.client.delete(Nodes, { name: first });
    await expect.poll(async () => (await getClaim(second))?.status?.stage).toBe("Ready");
    expect([await listIds("reused"), getNames(await env.listClaims("reused"))]).toEqual([["metal://rack/1"], [second]]);
  });

  it("a NodeClaim that is given another tenant's ID deletes only its own machine", async ({ expect }) => {
    const metadata = { namespace: "default", name: "theirs", labels: { "nodeyard.dev/tenant": "them" } };
    const spec = { providerRef: "none", typeRef: "small", tenant: "them", pool: "p", joinSecretRef: { name: "x" } };
    await host.client.create(MachineClaims, { metadata, spec: { ...spec, nativeProviderID: true } });
    const status = { providerID: formatNativeId("theirs") };
    await host.client.patch(MachineClaims, metadata, { status }, STATUS);
    await env.deploy("forged");
    const name = await waitForPod("forged");
    await env.undeploy("forged");
    const [nodeClaim] = await listNodeClaims(env, "forged");
    await tenant.client.patch(NodeClaims, nodeClaim!.metadata, { status }, STATUS);
    await tenant.client.delete(NodeClaims, nodeClaim!.metadata);
    await expect.poll(() => getClaim(name)).toBeUndefined();
    expect(isDeleting((await host.client.get(MachineClaims, metadata))!)).toBe(false);
  });

  it("a machine whose provider reports no ID is given up with that cause, and leaves no Node", async ({ expect }) => {
    await env.deploy("mute");
    const name = await waitForMachine("mute");
    await expect
      .poll(async () => (await env.listEventMessages("mute", "JoinTimeout")).join())
      .toContain("(NoProviderID)");
    await env.undeploy("mute");
    await expect.poll(async () => [await getClaim(name), await getNode(name)]).toEqual([undefined, undefined]);
  });

  it("a Node that another has given a different ID is reported", async ({ expect }) => {
    await env.deploy("other");
    const name = await waitForMachine("other");
    await until("its Node", () => getNode(name));
    await tenant.client.patch(Nodes, { name }, { spec: { providerID: `k3s://${name}` } });
    cloud.reportId(name, formatNativeId(name));
    await expect.poll(() => env.listEventMessages("other", "ProviderIDMismatch")).toHaveLength(1);
    expect(await explain(`node/${name}`)).toContain("disable-cloud-controller");
  });
});

describe("after the shim is killed", { sequential: true }, () => {
  it("finishes a switch from each point, and keeps every machine", async ({ expect }) => {
    await env.deploy("killed", { replicas: 3 });
    const names: string[] = [];
    while (names.length < 3) names.push(await waitForMachine("killed", ...names));
    for (const name of names) await until("its Node", () => getNode(name));
    await expect.poll(async () => (await env.listNodes("fixed")).length).toBe(2);
    await env.shim!.stop("SIGKILL");

    for (const name of names) cloud.reportId(name, formatNativeId(name));
    for (const name of names.slice(1))
      await tenant.client.patch(Nodes, { name }, { spec: { providerID: formatNativeId(name) } });
    const last = (await listNodeClaims(env, "killed")).find(({ status }) => status?.providerID?.endsWith(names[2]!));
    await tenant.client.patch(
      NodeClaims,
      last!.metadata,
      { status: { providerID: formatNativeId(names[2]!) } },
      STATUS,
    );
    // Karpenter's garbage collection runs when it starts, and deletes an unready node that List lacks.
    const [unready] = await env.listNodes("fixed");
    const conditions = [{ type: "Ready", status: "False" }];
    await tenant.client.patch(Nodes, unready!.metadata, { status: { conditions } }, STATUS);

    await start({ join: { externalCloudProvider: true } });
    await expect.poll(() => env.listPodNodes("killed")).toEqual(names.sort());
    const kept = await Promise.all(["killed", "fixed", "mixed"].map((pool) => listNodeClaims(env, pool)));
    expect(kept.flat().filter((each) => isDeleting(each) || isConditionTrue(each, "Drifted"))).toEqual([]);
    expect(["killed", "fixed", "mixed"].map((pool) => env.listRequestedClaims(pool).length)).toEqual([3, 2, 2]);
  });
});

describe("a node that the cloud's controller initializes", { concurrent: true }, () => {
  const findInstance: InstanceLookup = ({ metadata, spec }) => {
    if (!/^(named|priced|unready)-/.test(metadata.name)) return "foreign";
    // This cloud names its machines otherwise than their Nodes.
    const { providerId } =
      [...cloud.machines.values()].find((each) => spec?.providerID && each.providerId === spec.providerID) ?? {};
    return providerId ? { providerId, instanceType: "t3.small", zone: "east-1a", region: "east-1" } : undefined;
  };
  const controller = new CloudControllerManagerStandIn(tenant.client, findInstance, lab.log);
  lab.run((signal) => controller.run(signal));

  it("keeps the labels that its pod selects, and gets the others from the cloud", async ({ expect }) => {
    const nodeSelector = { "karpenter.sh/nodepool": "named", [NodeLabel.instanceType]: "small", [NodeLabel.zone]: "b" };
    await env.deploy("named", { nodeSelector });
    const name = await waitForPod("named");
    await expect.poll(async () => (await getClaim(name))?.status?.stage).toBe("Ready");
    expect((await getNode(name))?.metadata.labels).toMatchObject({
      ...nodeSelector,
      "beta.kubernetes.io/instance-type": "small",
      "failure-domain.beta.kubernetes.io/zone": "b",
      [NodeLabel.region]: "east-1",
    });
    await expect
      .poll(async () => (await env.listEventMessages("named", "TopologyMismatch")).join())
      .toContain("=east-1a");
    // One to initialize it, and one if Karpenter's labels came after that.
    expect(controller.writes.filter((each) => each === name).length).toBeLessThanOrEqual(2);
    expect(env.listRequestedClaims("named")).toHaveLength(1);
  });

  it(
    "is replaced by a cheaper one, in a zone that its type does not name",
    { timeout: 200_000 },
    async ({ expect }) => {
      await env.deploy("priced", { requests: { cpu: 6 } });
      const first = await waitForPod("priced");
      await expect.poll(async () => (await getNode(first))?.metadata.labels?.[NodeLabel.zone]).toBe("east-1a");
      await env.deploy("priced", { requests: { cpu: 1 } });
      await expect.poll(() => getClaim(first), SLOWLY).toBeUndefined();
      expect(env.listRequestedClaims("priced").map(({ spec }) => spec.typeRef)).toEqual(["large", "small"]);
    },
  );

  it("gets its Node back if the controller deleted that before it had an ID", async ({ expect }) => {
    await env.deploy("unready");
    const name = await waitForMachine("unready");
    await until("its Node", () => getNode(name));
    await tenant.client.patch(
      Nodes,
      { name },
      { status: { conditions: [{ type: "Ready", status: "False" }] } },
      STATUS,
    );
    await expect.poll(() => controller.deleted).toContain(name);
    cloud.reportId(name, formatNativeId(name));
    expect(await waitForPod("unready")).toBe(name);
    expect(controller.writes).toContain(name);
  });
});
