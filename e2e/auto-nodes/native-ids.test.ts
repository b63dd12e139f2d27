import { AutoNodesEnvironment, until } from "@nodeyard/lab";
import { isConditionTrue, isDeleting, MachineClaims, NodeClaims, Nodes } from "@nodeyard/types";
import { describe, it } from "vitest";
import { countCreatedNodeClaims, getNames, listNodeClaims, poolsConfig, SLOWLY } from "../support/auto-nodes.ts";
import { labForFile } from "../support/lab.ts";
import { createNativeIdHelpers, formatNativeId } from "../support/native-ids.ts";

const env = await AutoNodesEnvironment.start(await labForFile());
const { host, tenant, cloud } = env;
const { applyNativeProvider, setIds, waitForMachine, waitForPod, getNode, getClaim, listIds, explain } =
  createNativeIdHelpers(env);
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
};
await Promise.all(Object.keys(pools).map((name) => applyNativeProvider(name)));
await setIds("mixed", "nodeyard");
for (const name of ["late", "mute", "other", "killed"]) cloud.behaviours.delete(name);
await env.startShim(poolsConfig(pools));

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

  it(
    "a machine whose provider reports no ID is given up with that cause, and leaves no Node",
    { timeout: 200_000 },
    async ({ expect }) => {
      await env.deploy("mute");
      const name = await waitForMachine("mute");
      await expect
        .poll(async () => (await env.listEventMessages("mute", "JoinTimeout")).join(), SLOWLY)
        .toContain("(NoProviderID)");
      await env.undeploy("mute");
      await expect.poll(async () => [await getClaim(name), await getNode(name)]).toEqual([undefined, undefined]);
    },
  );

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

    await env.startShim(poolsConfig(pools));
    await expect.poll(() => env.listPodNodes("killed")).toEqual(names.sort());
    const kept = await Promise.all(["killed", "fixed", "mixed"].map((pool) => listNodeClaims(env, pool)));
    expect(kept.flat().filter((each) => isDeleting(each) || isConditionTrue(each, "Drifted"))).toEqual([]);
    expect(["killed", "fixed", "mixed"].map((pool) => env.listRequestedClaims(pool).length)).toEqual([3, 2, 2]);
  });
});
