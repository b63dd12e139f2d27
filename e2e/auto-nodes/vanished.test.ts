// Machines that their cloud has deleted or stopped. Repair keeps its default of 20 minutes, so it replaces none of them.
import { AutoNodesEnvironment, until } from "@nodeyard/lab";
import { clusterScoped, getNotReadySince, type KubeObject, namespaced, NodeClaims, Nodes, Pods } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { getNames, listNodeClaims, poolsConfig, small } from "../support/auto-nodes.ts";
import { labForFile } from "../support/lab.ts";

const env = await AutoNodesEnvironment.start(await labForFile(), {
  // Simulated kubelets report every 10 s.
  controllerManagerFlags: { "node-monitor-grace-period": "25s" },
});
const { tenant, cloud } = env;
const { client } = tenant;
const pools = {
  whole: { limits: { nodes: 3 } },
  fixed: { quantity: 2, limits: { nodes: 2 } },
  draining: { limits: { nodes: 1 } },
  stateful: {},
  ...Object.fromEntries(["hung", "denied", "paused", "rebooting", "ready", "held", "local"].map((name) => [name, {}])),
};
await env.applyProvider("cloud", [small]);
await env.startShim(
  poolsConfig(Object.fromEntries(Object.entries(pools).map(([name, pool]) => [name, { ...pool, provider: "cloud" }]))),
);

/** From the moment that a machine goes, so it includes the time until its node is not Ready. */
const PROMISED = { timeout: 120_000, interval: 250 };
const OFF = { state: "stopped", reason: "Stopped", power: "Off" } as const;

/** Resolves with the nodes, once they have worked and a budget forbids every eviction. */
async function deployProtected(pool: string, workload: Parameters<typeof env.deploy>[1] = {}): Promise<string[]> {
  const { replicas = 1 } = workload;
  await client.create(namespaced("policy/v1", "PodDisruptionBudget"), {
    metadata: { namespace: "default", name: pool },
    spec: { maxUnavailable: 0, selector: { matchLabels: { app: pool } } },
  });
  await env.deploy(pool, workload);
  return until(`the nodes of ${pool}`, async () => {
    const [nodes, claims] = await Promise.all([env.listPodNodes(pool), env.listClaims(pool)]);
    return nodes.length === replicas && claims.every(({ status }) => status?.stage === "Ready") && nodes;
  });
}

/** Sooner than the node controller would. */
async function markNotReady(name: string): Promise<void> {
  const conditions = [{ type: "Ready", status: "False", reason: "KubeletNotReady" }];
  await client.patch(Nodes, { name }, { status: { conditions } }, { subresource: "status" });
}

async function expectReplaced(check: typeof expect, pool: string, old: string[]): Promise<void> {
  const read = async () => [
    await env.listPodNodes(pool),
    getNames(await env.listNodes(pool)),
    getNames(await env.listClaims(pool)),
  ];
  const isNew = (names: string[]) => names.length === old.length && names.every((name) => !old.includes(name));
  await check.poll(read, PROMISED).toSatisfy((lists: string[][]) => lists.every(isNew));
  check(old.filter((name) => cloud.machines.has(name))).toEqual([]);
}

describe("a machine", { concurrent: true, timeout: 200_000 }, () => {
  it("is replaced when its whole pool was deleted, at the pool's limit and past a budget", async ({ expect }) => {
    const old = await deployProtected("whole", { replicas: 3 });
    await Promise.all(old.map((name) => cloud.vanish(name)));
    await expectReplaced(expect, "whole", old);
    expect(await env.listEventMessages("whole", "MachineFailed")).toEqual(
      Array(3).fill(expect.stringContaining("(MachineLost)")),
    );
  });

  it("is destroyed and replaced when a full static pool was stopped", async ({ expect }) => {
    const old = await deployProtected("fixed", { replicas: 2 });
    const listPoolSizes = env.watchPoolSizes("fixed");
    for (const name of old) await cloud.stop(name).then(() => markNotReady(name));
    await expectReplaced(expect, "fixed", old);
    expect(Math.max(...listPoolSizes())).toBeLessThan(2);
    expect(await env.listEventMessages("fixed", "MachineFailed")).toEqual(
      Array(2).fill(expect.stringContaining("(MachineStopped)")),
    );
  });

  it("is replaced when it stops during a drain that a budget blocks", async ({ expect }) => {
    const [name = ""] = await deployProtected("draining");
    await client.delete(NodeClaims, (await listNodeClaims(env, "draining"))[0]!.metadata);
    await expect.poll(async () => (await env.listClaims("draining"))[0]?.status?.stage).toBe("Draining");
    await cloud.stop(name).then(() => markNotReady(name));
    await expectReplaced(expect, "draining", [name]);
  });

  it("gives up a volume that its kubelet last reported as mounted", async ({ expect }) => {
    const Attachments = clusterScoped<KubeObject & { status?: { attached: boolean } }>(
      "storage.k8s.io/v1",
      "VolumeAttachment",
    );
    const common = { accessModes: ["ReadWriteOnce"], storageClassName: "" };
    await client.create(clusterScoped("v1", "PersistentVolume"), {
      metadata: { name: "data" },
      spec: { ...common, capacity: { storage: "1Gi" }, csi: { driver: "disks.lab.invalid", volumeHandle: "data" } },
    });
    await client.create(namespaced("v1", "PersistentVolumeClaim"), {
      metadata: { namespace: "default", name: "data" },
      spec: { ...common, volumeName: "data", resources: { requests: { storage: "1Gi" } } },
    });
    const volumes = [{ name: "data", persistentVolumeClaim: { claimName: "data" } }];
    const [name = ""] = await deployProtected("stateful", { volumes });

    // What a real kubelet and the driver's attacher would write.
    const annotations = { "volumes.kubernetes.io/controller-managed-attach-detach": "true" };
    await client.patch(Nodes, { name }, { metadata: { annotations } });
    const { metadata } = await until("the attachment", async () => {
      // The controller looks at a pod's volumes when the pod changes.
      for (const pod of await client.list(Pods, { labelSelector: "app=stateful" }))
        await client.patch(Pods, pod.metadata, { metadata: { annotations: { seen: String(Date.now()) } } });
      return (await client.list(Attachments))[0];
    });
    await client.patch(Attachments, metadata, { status: { attached: true } }, { subresource: "status" });
    const readAttached = async () => (await client.get(Nodes, { name }))?.status?.volumesAttached?.[0]?.name;
    const volumesInUse = [await until("the volume to be attached", readAttached)];
    await client.patch(Nodes, { name }, { status: { volumesInUse } }, { subresource: "status" });

    await cloud.vanish(name).then(() => markNotReady(name));
    await expectReplaced(expect, "stateful", [name]);
    await expect.poll(() => client.get(Attachments, metadata), PROMISED).toBeUndefined();
  });

  const protections: Partial<Record<string, string>> = {
    held: "karpenter.sh/do-not-repair",
    local: "karpenter.sh/do-not-disrupt",
  };
  it.for([
    ["hangs, while its cloud says that it runs", "hung", undefined, 3],
    ["cannot be read", "denied", new Error("403 Forbidden"), 12],
    ["is paused", "paused", { ...OFF, power: "On" }, 4],
    ["is being restarted", "rebooting", { ...OFF, isUnsettled: true }, 7],
    ["is off, on a node that may not be repaired", "held", OFF, 7],
    ["is off, on a node that may not be disrupted", "local", OFF, 7],
  ] as const)("stays, and is asked about again, while it %s", async ([, pool, answer, reads], { expect }) => {
    const [name = ""] = await deployProtected(pool);
    const machine = cloud.machines.get(name)!;
    const protection = protections[pool];
    if (protection) await client.patch(Nodes, { name }, { metadata: { annotations: { [protection]: "true" } } });
    await cloud.switchOff(name).then(() => markNotReady(name));
    await expect.poll(async () => (await env.listClaims(pool)).map(getNotReadySince)).toEqual([expect.any(String)]);
    Object.assign(machine, { answer, reads: 0 });
    await expect.poll(() => machine.reads).toBeGreaterThanOrEqual(reads);
    expect([await env.listPodNodes(pool), cloud.machines.has(name)]).toEqual([[name], true]);
    expect(env.listRequestedClaims(pool)).toHaveLength(1);
    if (!protection) return;
    await client.patch(Nodes, { name }, { metadata: { annotations: { [protection]: null } } });
    await expectReplaced(expect, pool, [name]);
  });

  it("stays while its node is Ready, though its cloud says that it is off", async ({ expect }) => {
    const [name = ""] = await deployProtected("ready");
    const machine = cloud.machines.get(name)!;
    const readAgain = async () => {
      cloud.answer(name, OFF);
      const [claim] = await env.listClaims("ready");
      return claim?.status?.conditions?.find(({ type }) => type === "Stopped")?.lastTransitionTime;
    };
    // Longer than a stop takes to be confirmed.
    await expect.poll(async () => Date.now() - Date.parse((await readAgain()) ?? "")).toBeGreaterThan(20_000);
    expect([(await env.listClaims("ready"))[0]?.status?.reason, machine.guest]).toEqual(["Stopped", expect.anything()]);
  });
});
