// Native provider IDs beside a cloud's own controller.
import { AutoNodesEnvironment, CloudControllerManagerStandIn, type InstanceLookup, until } from "@nodeyard/lab";
import { INTERRUPTION_ANNOTATION, namespaced, NodeLabel, Nodes, UNINITIALIZED_TAINT } from "@nodeyard/types";
import { describe, type expect, it } from "vitest";
import { poolsConfig, SLOWLY, small } from "../support/auto-nodes.ts";
import { labForFile } from "../support/lab.ts";
import { createNativeIdHelpers, formatNativeId } from "../support/native-ids.ts";

const lab = await labForFile();
const env = await AutoNodesEnvironment.start(lab);
const { tenant, cloud } = env;
const { applyNativeProvider, waitForMachine, waitForPod, getNode, getClaim, listIds, explain } =
  createNativeIdHelpers(env);

const large = { name: "large", resources: { cpu: 8, memory: "8Gi" } };
const plain = ["unready", "first", "vanished", "gce", "renamed"];
await Promise.all([
  ...plain.map((name) => applyNativeProvider(name)),
  applyNativeProvider("named", [{ ...small, properties: { zone: "b" } }]),
  applyNativeProvider("priced", [small, large]),
  applyNativeProvider("spot", [{ ...small, capacityType: "spot" }]),
]);

const getVmName = (claimName: string) => `vm-${claimName.slice(-12)}-001`;
const formatGceId = (claimName: string) => `gce://project/east-1a/${getVmName(claimName)}`;
cloud.behaviours.set("named", ({ metadata }) => ({ staysOff: true, providerId: formatNativeId(metadata.name) }));
for (const pool of ["gce", "unready"])
  cloud.behaviours.set(pool, ({ metadata }) => ({ nodeName: getVmName(metadata.name) }));
cloud.behaviours.set("renamed", ({ metadata }) => ({
  nodeName: "own-host-name",
  providerId: formatGceId(metadata.name),
}));
for (const pool of ["vanished", "spot"])
  cloud.behaviours.set(pool, ({ metadata: { name } }) => ({
    nodeName: getVmName(name),
    providerId: formatGceId(name),
  }));

const pools = {
  ...Object.fromEntries([...plain, "named"].map((name) => [name, {}])),
  priced: { disruption: { consolidateAfter: "0s" } },
  spot: { requirements: [{ property: "karpenter.sh/capacity-type", operator: "In", values: ["spot"] }] },
};
await env.startShim(poolsConfig(pools, { join: { externalCloudProvider: true } }));

/** The pools whose controller does not run yet. */
const unserved = new Set(["first"]);
const findInstance: InstanceLookup = ({ metadata, spec }) => {
  if (unserved.has(metadata.name.replace(/-\w+$/, ""))) return "foreign";
  const ids = [...cloud.machines].flatMap(([name, machine]) => [
    name.startsWith("gce-") && formatGceId(name),
    machine.providerId,
  ]);
  // By name, GCE's controller finds only the machines of its own zone, which here are those of the pool gce.
  const providerId = spec?.providerID ?? `gce://project/east-1a/${metadata.name}`;
  return ids.includes(providerId)
    ? { providerId, instanceType: "t3.small", zone: "east-1a", region: "east-1" }
    : undefined;
};
const controller = new CloudControllerManagerStandIn(tenant.client, findInstance, lab.log);
lab.run((signal) => controller.run(signal));

async function markNotReady(name: string): Promise<void> {
  const conditions = [{ type: "Ready", status: "False" }];
  await tenant.client.patch(Nodes, { name }, { status: { conditions } }, { subresource: "status" });
}

async function deployUntilReady(pool: string) {
  await env.deploy(pool);
  const [claimName, nodeName] = [await waitForMachine(pool), await waitForPod(pool)];
  await until("its stage", async () => (await getClaim(claimName))?.status?.stage === "Ready");
  return { claimName, nodeName };
}

async function expectReplaced(check: typeof expect, pool: string, claimName: string, nodeName: string) {
  const next = getVmName(await waitForMachine(pool, claimName));
  const read = async () => [await env.listPodNodes(pool), await getClaim(claimName), await getNode(nodeName)];
  await check.poll(read).toEqual([[next], undefined, undefined]);
}

describe("a node that the cloud's controller initializes", { concurrent: true }, () => {
  it("keeps the labels that its pod selects, and gets the others from the cloud", async ({ expect }) => {
    const nodeSelector = { "karpenter.sh/nodepool": "named", [NodeLabel.instanceType]: "small", [NodeLabel.zone]: "b" };
    await env.deploy("named", { nodeSelector });
    const name = await waitForMachine("named");
    await expect.poll(() => controller.writes).toContain(name);
    await cloud.switchOn(name);
    expect(await waitForPod("named")).toBe(name);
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
    expect(controller.writes.filter((each) => each === name)).toHaveLength(1);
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
    const claimName = await waitForMachine("unready");
    const name = getVmName(claimName);
    await until("its Node", () => getNode(name));
    await markNotReady(name);
    await expect.poll(() => controller.deleted).toContain(name);
    cloud.reportId(claimName, formatGceId(claimName));
    expect(await waitForPod("unready")).toBe(name);
    expect(controller.writes).toContain(name);
  });

  it("runs that controller's own pod first, if it is the first node", async ({ expect }) => {
    // The selector and tolerations of vCluster's modules.
    const tolerations = [UNINITIALIZED_TAINT, { key: "karpenter.sh/unregistered", operator: "Exists" }];
    const nodeSelector = { "vcluster.loft.sh/node-provider": "first" };
    await env.deploy("first-controller", { nodeSelector, tolerations, requests: { cpu: "200m" } });
    const name = await waitForPod("first-controller");
    expect((await getNode(name))?.spec?.taints).toContainEqual(UNINITIALIZED_TAINT);
    await env.deploy("first", { requests: { cpu: "200m" } });
    unserved.delete("first");
    await tenant.client.patch(Nodes, { name }, { metadata: { annotations: { resync: "now" } } });
    expect(await waitForPod("first")).toBe(name);
    await expect.poll(async () => (await getNode(name))?.metadata.labels?.[NodeLabel.instanceType]).toBe("small");
    expect(env.listRequestedClaims("first")).toHaveLength(1);
  });

  it("is replaced when it vanishes, past a budget, though the controller deletes its Node", async ({ expect }) => {
    await tenant.client.create(namespaced("policy/v1", "PodDisruptionBudget"), {
      metadata: { namespace: "default", name: "vanished" },
      spec: { maxUnavailable: 0, selector: { matchLabels: { app: "vanished" } } },
    });
    const { claimName, nodeName } = await deployUntilReady("vanished");
    await cloud.vanish(claimName);
    await markNotReady(nodeName);
    await expectReplaced(expect, "vanished", claimName, nodeName);
  });

  it("is replaced on its spot notice", async ({ expect }) => {
    const { claimName, nodeName } = await deployUntilReady("spot");
    const annotations = { [INTERRUPTION_ANNOTATION]: "gcp" };
    await tenant.client.patch(Nodes, { name: nodeName }, { metadata: { annotations } });
    await expectReplaced(expect, "spot", claimName, nodeName);
    expect(await env.listEventMessages("spot", "SpotInterrupted")).toHaveLength(1);
  });

  it("has its VM's name on GCE, where the controller may give it its ID before its provider does", async ({
    expect,
  }) => {
    await env.deploy("gce");
    const claimName = await waitForMachine("gce");
    const [nodeName, id] = [getVmName(claimName), formatGceId(claimName)];
    await expect.poll(async () => (await getNode(nodeName))?.spec?.providerID).toBe(id);
    // Whoever writes a Node's ID, the NodeClaim gets only the provider's.
    await expect.poll(() => explain(`node/${nodeName}`)).toContain("NoProviderID");
    expect(await listIds("gce")).toEqual([`nodeyard://team/${claimName}`]);
    cloud.reportId(claimName, id);
    expect([await waitForPod("gce"), await listIds("gce"), await getNode(claimName)]).toEqual([
      nodeName,
      [id],
      undefined,
    ]);
    await expect.poll(async () => (await getClaim(claimName))?.status?.stage).toBe("Ready");
    expect(await env.listEventMessages("gce", "NodeNameMismatch")).toEqual([]);

    await env.undeploy("gce");
    await tenant.client.delete(Nodes, { name: nodeName });
    await expect.poll(async () => [await getClaim(claimName), await getNode(nodeName)]).toEqual([undefined, undefined]);
  });

  it("is not registered on GCE under another name than its VM's, and says why", async ({ expect }) => {
    await env.deploy("renamed");
    const name = await waitForMachine("renamed");
    await expect.poll(() => env.listEventMessages("renamed", "NodeNameMismatch")).toHaveLength(1);
    expect(await explain(`machineclaim/${name}`)).toContain("host name of your own");
    expect(await listIds("renamed")).toEqual([`nodeyard://team/${name}`]);
  });
});
