// Machines that are taken away on the host: by deleting a claim, or by removing a pool.
import { Informer } from "@nodeyard/kube";
import { AutoNodesEnvironment, until } from "@nodeyard/lab";
import {
  ClaimAnnotation,
  findCondition,
  isConditionTrue,
  isDeleting,
  MachineClaims,
  MachineClasses,
  namespaced,
  NodeClaims,
  NodePools,
  NodeProviders,
} from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { getNames, listNodeClaims, poolsConfig, SLOWLY, small } from "../support/auto-nodes.ts";
import { labForFile } from "../support/lab.ts";
import { deleteAsUnregistered, loseNodeClaim } from "./restored-claims.ts";

const lab = await labForFile();
const env = await AutoNodesEnvironment.start(lab);
const { host, tenant, cloud } = env;
await Promise.all([
  env.applyProvider("plain", [small]),
  env.applyProvider("down", [small]),
  env.applyProvider("scarce", [{ ...small, maxCapacity: 1 }]),
]);

const plain = { provider: "plain" };
/** Its grace period puts the drain's deadline beyond the test's. */
const longGrace = { ...plain, terminationGracePeriod: "1h" };
const buildJobPool = (job: string, pool = {}) => ({ ...plain, nodeLabels: { job }, ...pool });
const deleted = {
  drained: longGrace,
  skipped: longGrace,
  failing: longGrace,
  orphan: longGrace,
  held: plain,
  nodeless: plain,
  unregistered: plain,
};
const down = { deleteFirst: true, limits: { nodes: 1 } };
const undone = { ...plain, quantity: 1 };
const alwaysFrozen = { budgets: [{ nodes: 0, schedule: "* * * * *", duration: "1h" }] };
const before = {
  down,
  undone: { ...undone, disruption: alwaysFrozen },
  restoring: plain,
  unattended: plain,
  web: buildJobPool("web"),
  base: buildJobPool("base", { quantity: 1 }),
  last: buildJobPool("last", { provider: "scarce" }),
};
const renamed = {
  web2: buildJobPool("web"),
  base2: buildJobPool("base"),
  last2: buildJobPool("last", { provider: "scarce" }),
};
const drain = { timeout: "5s", lostNodeTimeout: "8s", replacementWait: "15s" };
await env.startShim(poolsConfig({ ...deleted, ...before }, { drain }));
await Promise.all([
  ...[...Object.keys(deleted), "down"].map((name) => env.deploy(name)),
  ...["unattended", "restoring"].map((name) => env.deploy(name)),
  env.deploy("web", { replicas: 2, nodeSelector: { job: "web" } }),
  ...["base", "last"].map((job) => env.deploy(job, { nodeSelector: { job } })),
]);

const Budgets = namespaced("policy/v1", "PodDisruptionBudget");
const protect = (app: string) =>
  tenant.client.create(Budgets, {
    metadata: { namespace: "default", name: app },
    spec: { maxUnavailable: 0, selector: { matchLabels: { app } } },
  });
const readStatus = async (name: string) => (await host.client.get(MachineClaims, { namespace: "team", name }))?.status;

/** The claim of a pool's one node, once its pod runs. */
const waitForWorkingClaim = (pool: string) =>
  until(`a working node of ${pool}`, async () => {
    const [[claim], [node]] = await Promise.all([env.listClaims(pool), env.listPodNodes(pool)]);
    return !!node && !!claim?.metadata.annotations?.[ClaimAnnotation.drainTimeout] && claim.metadata;
  });

async function deleteProtected(check: typeof expect, pool: string) {
  const [claim] = await Promise.all([waitForWorkingClaim(pool), protect(pool)]);
  await host.client.delete(MachineClaims, claim);
  await check.poll(() => readStatus(claim.name)).toMatchObject({ reason: "Draining" });
  return claim;
}

async function expectDrained(check: typeof expect, pool: string, name: string) {
  await check.poll(async () => (await env.listEventMessages(name, "FailedDraining")).length).toBeGreaterThan(0);
  await check
    .poll(async () => (await host.client.get(MachineClaims, { namespace: "team", name }))?.metadata.annotations)
    .toHaveProperty([ClaimAnnotation.drainBlockers], check.stringContaining(`"budgets":["${pool}"]`));
  check([cloud.machines.has(name), await env.listPodNodes(pool)]).toEqual([true, [name]]);
  await tenant.client.delete(Budgets, { namespace: "default", name: pool });
  await check.poll(() => cloud.machines.has(name)).toBe(false);
  check(await env.listPodNodes(pool)).not.toContain(name);
}

describe.concurrent("the machine of a deleted claim", () => {
  it("runs until its node is drained", async ({ expect }) => {
    await expectDrained(expect, "drained", (await deleteProtected(expect, "drained")).name);
    expect(await env.listEventMessages("drained", "MachineDeleted")).toHaveLength(1);
  });

  it("goes at the deadline, whatever the tenant holds", async ({ expect }) => {
    const { name } = await deleteProtected(expect, "held");
    await expect.poll(() => cloud.machines.has(name)).toBe(false);
  });

  it("goes at once after the command in its status", async ({ expect }) => {
    const { name } = await deleteProtected(expect, "skipped");
    await host.kubectl((await readStatus(name))!.message!.split("run: kubectl ")[1]!.split(" "));
    await expect.poll(() => cloud.machines.has(name)).toBe(false);
  });

  it("goes at once when it fails", async ({ expect }) => {
    const { name } = await deleteProtected(expect, "failing");
    cloud.fail(name, "DiskLost");
    await expect.poll(() => cloud.machines.has(name)).toBe(false);
  });
});

describe("while the shim is down", () => {
  it("a deleted claim goes at its deadline, and nothing else is lost", async () => {
    const [unattended, orphan, nodeless] = await Promise.all(
      ["unattended", "orphan", "nodeless"].map(waitForWorkingClaim),
    );
    await Promise.all([
      protect("orphan"),
      protect("unregistered"),
      ...["unregistered", "down", "web", "base", "last"].map(waitForWorkingClaim),
    ]);
    await expect.poll(() => env.listPodNodes("web")).toHaveLength(2);
    await expect
      .poll(async () => (await env.listClaims("undone"))[0]?.metadata.annotations)
      .toHaveProperty([ClaimAnnotation.budgets]);
    const restoring = await waitForWorkingClaim("restoring");
    await env.shim!.stop();
    // Its machine runs on without a claim, as between the restores of the shim's ledger and of the claims.
    cloud.machines.delete(restoring.name);
    await host.client.delete(MachineClaims, restoring);
    await loseNodeClaim(env, "orphan", orphan!.name, { withNode: false });
    await loseNodeClaim(env, "nodeless", nodeless!.name, { withNode: true });
    await deleteAsUnregistered(env, "unregistered");
    // As on a claim from a shim that asked for no drain.
    await host.client.patch(MachineClaims, orphan!, {
      metadata: { annotations: { [ClaimAnnotation.drainTimeout]: null } },
    });

    await host.client.delete(MachineClaims, unattended!);
    await expect.poll(() => readStatus(unattended!.name)).toMatchObject({ reason: "Draining" });
    await expect.poll(() => env.listClaims("unattended")).toEqual([]);
    expect([unattended, orphan, nodeless].map((claim) => cloud.machines.has(claim!.name))).toEqual([false, true, true]);
  });
});

describe("after a restart with other pools", { concurrent: true, timeout: 200_000 }, () => {
  const nodeClaims = new Informer(tenant.client, NodeClaims, { log: lab.log });
  const listCached = (pool: string) => nodeClaims.list().filter(({ spec }) => spec.nodeClassRef.name === pool);
  /** For each old node as its drain began: how many of its pool were draining, and how many replacements were Ready. */
  const drains: Record<string, [number, number][]> = {};
  const lost: Record<string, string> = {};
  let restart: Promise<unknown> | undefined;

  async function restartOnce() {
    for (const pool of ["orphan", "nodeless", "down", "unregistered"])
      lost[pool] = getNames(await env.listClaims(pool))[0]!;
    nodeClaims.onChange(({ before: was, after }) => {
      if (!was || !after || isDeleting(was) || !isDeleting(after)) return;
      const pool = after.spec.nodeClassRef.name;
      const ready = listCached(`${pool}2`).filter((each) => isConditionTrue(each, "Initialized"));
      const draining = listCached(pool).filter(
        (each) => isDeleting(each) && !isConditionTrue(each, "InstanceTerminating"),
      );
      (drains[pool] ??= []).push([draining.length, ready.length]);
    });
    void nodeClaims.run(lab.closed);
    // No install serves it from here on, as when its provider has died.
    await host.client.patch(
      NodeProviders,
      { name: "down" },
      { status: { servedBy: "gone" } },
      { subresource: "status" },
    );
    await tenant.client.patch(NodePools, { name: "web" }, { spec: { disruption: { budgets: [{ nodes: "0" }] } } });
    const pools = { ...deleted, ...renamed, restoring: plain, down: { ...down, nodeLabels: { new: "label" } } };
    await env.startShim(poolsConfig(pools, { drain }));
  }
  const restarted = () => (restart ??= restartOnce());

  async function expectRenamed(check: typeof expect, pool: string, replicas: number) {
    await restarted();
    await check.poll(() => tenant.client.get(MachineClasses, { name: pool }), SLOWLY).toBeUndefined();
    await check.poll(() => env.listPodNodes(pool)).toEqual(Array(replicas).fill(check.stringContaining(`${pool}2-`)));
    check([await env.listClaims(pool), await tenant.client.get(NodePools, { name: pool })]).toEqual([[], undefined]);
    check(env.listRequestedClaims(pool)).toHaveLength(replicas);
  }

  it("a machine whose NodeClaim is gone runs until its node is drained", async ({ expect }) => {
    await restarted();
    await expectDrained(expect, "orphan", lost.orphan!);
  });

  it("a machine whose NodeClaim is deleted before it is marked Registered runs until its node is drained", async ({
    expect,
  }) => {
    await restarted();
    await expectDrained(expect, "unregistered", lost.unregistered!);
  });

  it("a machine whose Node is gone too is given time to stop its pods", async ({ expect }) => {
    await restarted();
    await expect.poll(() => readStatus(lost.nodeless!)).toMatchObject({ reason: "Draining" });
    // The provider's deadline is not the shorter drain.timeout.
    const claim = await host.client.get(MachineClaims, { namespace: "team", name: lost.nodeless! });
    expect(claim?.metadata.annotations?.[ClaimAnnotation.drainTimeout]).toBe("8s");
    await expect.poll(() => cloud.machines.has(lost.nodeless!)).toBe(false);
  });

  it("a renamed pool's nodes go one by one, each after its replacement is Ready", async ({ expect }) => {
    await expectRenamed(expect, "web", 2);
    expect(drains.web).toEqual([
      [1, 1],
      [1, 2],
    ]);
  });

  it("a static pool's node goes after its replacement is Ready", async ({ expect }) => {
    await expectRenamed(expect, "base", 1);
    expect(drains.base).toEqual([[1, 1]]);
  });

  it("a deleteFirst pool keeps its node while its provider is down, and a type's last machine moves afterwards", async ({
    expect,
  }) => {
    await restarted();
    await expect
      .poll(async () => findCondition({ status: await env.getClassStatus("down") }, "Replaceable"))
      .toMatchObject({ status: "False", message: expect.stringContaining("ProviderNotResponding") });
    await expect
      .poll(async () => (await env.listEventMessages("down", "DisruptionBlocked")).join(), SLOWLY)
      .toContain("default/down-");
    expect([drains.down, drains.last, await env.listPodNodes("down")]).toEqual([undefined, undefined, [lost.down]]);

    await host.client.patch(NodeProviders, { name: "down" }, { status: { servedBy: null } }, { subresource: "status" });
    await expect.poll(() => env.listPodNodes("down"), SLOWLY).toEqual([expect.not.stringContaining(lost.down!)]);
    await expectRenamed(expect, "last", 1);
  });
});

it("a working node stays while its claim may yet be restored", async () => {
  const [nodeClaim] = await listNodeClaims(env, "restoring");
  expect([await env.listPodNodes("restoring"), env.listRequestedClaims("restoring").length]).toEqual([
    [nodeClaim?.status?.nodeName],
    1,
  ]);
  await env.undeploy("restoring");
  await tenant.client.delete(NodeClaims, nodeClaim!.metadata);
  await expect.poll(() => env.listNodes("restoring")).toEqual([]);
});

it("a removed pool keeps to a scheduled budget, and keeps its nodes when it is put back", async () => {
  const drift = async () => (await listNodeClaims(env, "undone")).map((each) => isConditionTrue(each, "Drifted"));
  expect([await drift(), (await env.getClassStatus("undone"))?.reason]).toEqual([[true], "Draining"]);
  await env.startShim(poolsConfig({ ...deleted, ...renamed, down, undone }, { drain }));
  await expect.poll(async () => (await tenant.client.get(NodePools, { name: "undone" }))?.spec.replicas).toBe(1);
  await expect.poll(drift).toEqual([false]);
  expect(getNames(await env.listNodes("undone"))).toEqual(getNames(env.listRequestedClaims("undone")));
});

it("with no pool left, every node goes within its pool's budgets, also one that the tenant holds", async () => {
  let mostAtOnce = 0;
  await protect("web");
  await env.startShim({ drain: { removedPoolTimeout: "4s" }, privateNodes: { autoNodes: [] } });
  const left = async () => {
    mostAtOnce = Math.max(mostAtOnce, (await env.listClaims("web2")).filter(isDeleting).length);
    return getNames(await host.client.list(MachineClaims));
  };
  await expect.poll(left).toEqual([]);
  expect([mostAtOnce, cloud.machines.size]).toEqual([1, 0]);
  await expect.poll(() => tenant.client.list(NodePools)).toEqual([]);
});

it("a provider that is stopped withdraws its heartbeat", async () => {
  const metadata = { name: "racks" };
  await host.client.create(NodeProviders, { metadata, spec: { ssh: { nodeTypes: [] } } });
  const provider = await lab.startService("metal-provider", { kubeconfig: host.kubeconfig, namespace: "default" });
  const heartbeat = async () => (await host.client.get(NodeProviders, metadata))?.status?.heartbeatTime;
  await expect.poll(heartbeat).toBeDefined();
  await provider.stop();
  expect(await heartbeat()).toBeUndefined();
});
