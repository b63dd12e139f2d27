// Breaks the services, tenants and machines of one host, and asks `nodeyard status`. A report takes a minute to go
// stale, so the cases run at once, and most have a shim of their own.
import { writeFileSync } from "node:fs";
import { AutoNodesEnvironment, getBridgePath, installRelease, installWebhook } from "@nodeyard/lab";
import {
  ClaimAnnotation,
  ConfigMaps,
  MachineClaims,
  NodeClaims,
  NodeProviders,
  PlacementPolicies,
  PodDisruptionBudgets,
  Pods,
} from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { listNodeClaims, poolsConfig, small } from "../support/auto-nodes.ts";
import { nodeyard, nodeyardJson } from "../support/cli.ts";
import { labForFile } from "../support/lab.ts";
import { linkTo } from "../support/link.ts";
import { shiftClock, watchOverview, watchStatus } from "../support/status.ts";

const lab = await labForFile();
const [env, remote, dying, bare] = await Promise.all([
  AutoNodesEnvironment.start(lab, { controllerManagerFlags: { "node-monitor-grace-period": "20s" } }),
  lab.addCluster("remote"),
  lab.addCluster("dying"),
  lab.addCluster("bare", { kind: "api-only" }),
]);
const { host, tenant, cloud } = env;
const onHost = `--kubeconfig=${host.kubeconfig}`;
await Promise.all(["cloud", "mute", "refusing"].map((name) => env.applyProvider(name, [{ ...small, cost: 0.1 }])));
cloud.behaviours.set("mute", () => ({ staysOff: true }));
cloud.behaviours.set("refusing", () => ({ refuses: true }));

const POLL = { timeout: 90_000 };
const containing = (text: string) => expect.stringContaining(text);
const onCloud = { provider: "cloud" };

/** A shim whose tenant has the name of its namespace. */
async function launchShim(namespace: string, options: object) {
  await host.addNamespace(namespace);
  return lab.launchService("karpenter-shim", {
    kubeconfig: host.kubeconfig,
    namespace,
    flags: ["--no-leader-elect"],
    config: poolsConfig({ workers: onCloud }),
    env: { BATCH_IDLE_DURATION: "300ms" },
    ...options,
  });
}

const { last, listAll, getPool, listMachines, getProblem } = watchOverview(lab, host.kubeconfig);
const check = (namespace: string) => nodeyard(["status", "--check", "-n", namespace, onHost]);

const PLAIN = ["held", "pinned", "hung", "steady"];
const team = poolsConfig({
  ...Object.fromEntries(PLAIN.map((name) => [name, onCloud])),
  mute: { joinTimeout: "10s" },
  slow: { provider: "mute", joinTimeout: "1h" },
  refusing: {},
});
const link = await linkTo(remote, lab);
const [, dyingShim, remoteShim] = await Promise.all([
  env.startShim(team),
  launchShim("killed", {
    tenantKubeconfig: dying.kubeconfig,
    config: poolsConfig({ lone: { ...onCloud, quantity: 1 } }),
  }),
  launchShim("remote", {
    tenantKubeconfig: link.kubeconfig,
    config: poolsConfig({ far: { ...onCloud, quantity: 3 } }),
  }),
]);

it("is healthy while a machine boots, and shows each stage, in kubectl too", async () => {
  await Promise.all([...PLAIN, "slow"].map((name) => env.deploy(name)));
  await expect.poll(() => listMachines("slow")).toMatchObject([{ phase: "Pending", stage: "Booting" }]);
  await expect.poll(() => last()?.machines.filter(({ stage }) => stage === "Ready")).toHaveLength(8);
  // A pod that the scheduler has not placed yet holds no drain.
  for (const name of PLAIN) await expect.poll(() => env.listPodNodes(name)).toHaveLength(1);
  await expect.poll(() => last()?.problems).toEqual([]);
  const { code, out } = await nodeyard(["status", "--check", onHost]);
  expect(code).toBe(0);
  expect(out).toMatch(/ slow-\S+ +small +Pending +\d+s +0\.1 +Booting +\d+s +It has not joined yet/);
  expect(out).toMatch(/\nremote +far +cloud +Available +3 +\S.* 0\.3 [^]*Cost of all machines: 0\.9\n\nHealthy\.\n$/);
  await expect
    .poll(() => host.kubectl(["get", "machineclaims", "-n", "team"]))
    .toMatch(/STAGE +IN-STAGE[^]*\nslow-.* Booting +\d+s [^]*\nsteady-.* Ready +\d+s /);
});

describe.concurrent("it names", () => {
  it("a shim that is killed, by the API server's clock", async ({ expect }) => {
    await dyingShim.stop("SIGKILL");
    await expect
      .poll(() => getPool("killed", "lone"), POLL)
      .toMatchObject({ phase: "Unknown", reason: "ShimNotResponding" });

    // A single run has the time in whole seconds, so it may be one behind the watch.
    await expect.poll(async () => (await check("killed")).out).toContain("ShimNotResponding");
    for (const hours of [-5, 5]) {
      const { code, out } = await nodeyard(["status", "--check", onHost], { env: shiftClock(hours) });
      expect(code).toBe(1);
      expect(out).toMatch(/\nkilled +lone +cloud +Unknown .* ShimNotResponding for \d+s: .*--namespace killed\n/);
      expect(out).toMatch(/\nkilled +lone-\S+ +small +Unknown .* Unknown +\d+s +It was last Ready/);
      expect(out).toMatch(/\ncloud +Available [^]*Unhealthy:[^]*pool killed\/lone: ShimNotResponding/);
      expect(out).not.toMatch(/\nteam .*ShimNotResponding/);
    }
  });

  it("a shim that is frozen, until it runs again", async ({ expect }) => {
    const shim = await launchShim("frozen", { tenantKubeconfig: tenant.kubeconfig });
    await expect.poll(() => getPool("frozen")?.reason).toBe("OtherOwner");
    process.kill(shim.pid, "SIGSTOP");
    try {
      await expect.poll(() => getPool("frozen")?.reason, POLL).toBe("ShimNotResponding");
    } finally {
      process.kill(shim.pid, "SIGCONT");
    }
    await expect.poll(() => getPool("frozen")?.reason).toBe("OtherOwner");
  });

  it("a shim that was installed and never started", async ({ expect }) => {
    const autoNodes = [{ provider: "cloud", dynamic: [{ name: "workers" }] }];
    const values = { tenant: { kubeconfigSecret: "absent" }, privateNodes: { autoNodes } };
    await installRelease(host, "karpenter-shim", { namespace: "unborn", name: "karpenter-shim-unborn" }, values);
    await expect
      .poll(() => getPool("unborn"), POLL)
      .toMatchObject({ provider: "cloud", reason: "ShimNotResponding", message: containing("has never reported") });
  });

  it("a tenant that hangs, until it answers again", async ({ expect }) => {
    link.cut();
    await expect
      .poll(() => getPool("remote", "far"), POLL)
      .toMatchObject({ phase: "Failed", reason: "TenantUnreachable", message: containing("does not answer") });
    expect((await check("remote")).out).toMatch(/pool remote\/far: TenantUnreachable for \d+s/);
    expect(listMachines("far")).toMatchObject(Array(3).fill({ phase: "Unknown", stage: "Unknown" }));
    const readMetrics = async () => (await remoteShim.get("/metrics")).text();
    expect(await readMetrics()).toContain('nodeyard_shim_blocked{reason="TenantUnreachable"} 1');
    link.restore();
    await expect.poll(() => getPool("remote", "far")?.phase).toBe("Available");
    expect(await readMetrics()).toContain('nodeyard_shim_blocked{reason="TenantUnreachable"} 0');
  });

  it.for([
    ["is down when its shim starts", "down", "cannot be reached"],
    ["refuses its shim's credentials", "refused", "refuses the shim's credentials"],
  ])("a tenant that %s, and the shim stays ready", async ([, name = "", message = ""], { expect }) => {
    const port = name === "down" ? await lab.port() : bare.port;
    const shim = await launchShim(name, { tenantKubeconfig: bare.writeKubeconfig({ token: "expired" }, port) });
    await expect
      .poll(() => getPool(name), POLL)
      .toMatchObject({ phase: "Failed", reason: "TenantUnreachable", message: containing(message) });
    expect((await shim.get("/readyz")).status).toBe(200);

    const ref = { namespace: name, name: `karpenter-shim-${name}-pools` };
    await host.client.patch(ConfigMaps, ref, { data: { note: "{ see the wiki" } });
    await expect.poll(() => getPool(name, "note")?.reason).toBe("InvalidReport");
    expect(getPool(name)?.reason).toBe("TenantUnreachable");
    await shim.stop();
  });

  it("a Karpenter that keeps crashing", async ({ expect }) => {
    const program = `${lab.directory}/crashing-bridge`;
    writeFileSync(program, `#!/bin/sh\n[ $# = 0 ] && exit 3\nexec '${getBridgePath()}' "$@"\n`, { mode: 0o755 });
    const shim = await launchShim("crashing", { tenantKubeconfig: bare.kubeconfig, env: { NODEYARD_BRIDGE: program } });
    await expect.poll(() => getPool("crashing")?.reason, POLL).toBe("KarpenterCrashing");
    expect((await check("crashing")).out).toMatch(/KarpenterCrashing for \d+s: Karpenter keeps exiting \(status 3\)/);
    await shim.stop();
  });

  it("a provider that has no hosts, and then is killed", async ({ expect }) => {
    await host.addNamespace("metal");
    const provider = await lab.startService("metal-provider", { kubeconfig: host.kubeconfig, namespace: "metal" });
    await host.client.create(NodeProviders, { metadata: { name: "racks" }, spec: { ssh: { nodeTypes: [small] } } });
    const getProvider = () => last()?.providers.find(({ name }) => name === "racks");
    await expect.poll(getProvider).toMatchObject({ phase: "Failed", reason: "NoUsableType" });
    await provider.stop("SIGKILL");
    await expect
      .poll(getProvider, POLL)
      .toMatchObject({ phase: "Unknown", reason: "ProviderNotResponding", fix: containing("--namespace metal") });
    expect(Date.parse(getProblem("racks")?.since ?? "")).toBeGreaterThan(0);
  });

  it("a webhook that is killed", async ({ expect }) => {
    const webhook = await (await installWebhook(lab, host, {})).start();
    const spec = { namespaces: ["shop"], nodeSelector: "pool=a" };
    await host.client.create(PlacementPolicies, { metadata: { name: "shop" }, spec });
    await expect.poll(() => last()?.policies).toMatchObject([{ phase: "Available" }]);
    await webhook.stop("SIGKILL");
    await expect
      .poll(() => last()?.policies, POLL)
      .toMatchObject([{ phase: "Unknown", reason: "WebhookNotResponding" }]);
  });

  it("a host that its watch has lost, until it is back", async ({ expect }) => {
    const toHost = await linkTo(host, lab);
    const read = watchStatus(lab, toHost.kubeconfig, "-n", "team");
    const readLast = () =>
      read()
        .split(/^(?=PROVIDER|Unhealthy)/m)
        .at(-1);
    await expect.poll(readLast).toMatch(/steady +cloud +Available/);
    toHost.cut();
    await expect.poll(readLast).toMatch(/^Unhealthy:\n {2}host API server: HostUnreachable for \d+s[^\n]*\s*$/);
    toHost.restore();
    await expect.poll(readLast).toMatch(/steady +cloud +Available/);
  });

  it("a machine that hangs", async ({ expect }) => {
    const name = listMachines("hung")?.[0]?.name ?? "";
    await cloud.switchOff(name);
    await expect
      .poll(() => getProblem(`team/${name}`), POLL)
      .toMatchObject({ kind: "machine", reason: "NodeNotReady" });
    await expect
      .poll(async () => (await host.client.get(MachineClaims, { namespace: "team", name }))?.status?.stage)
      .toBe("NotReady");
  });

  it("the stage of a machine that an earlier release made", async ({ expect }) => {
    const ref = { namespace: "team", name: listMachines("steady")?.[0]?.name ?? "" };
    const annotations = { [ClaimAnnotation.nodeStage]: null, [ClaimAnnotation.nodeStageSince]: null };
    await host.client.patch(MachineClaims, ref, { metadata: { annotations } });
    await host.client.patch(MachineClaims, ref, { status: { stage: null } }, { subresource: "status" });
    await expect.poll(async () => (await host.client.get(MachineClaims, ref))?.status?.stage).toBe("Ready");
  });

  it("the pod and the budget that hold Karpenter's drain", async ({ expect }) => {
    const metadata = { namespace: "default", name: "keep-one" };
    const spec = { minAvailable: 1, selector: { matchLabels: { app: "held" } } };
    await tenant.client.create(PodDisruptionBudgets, { metadata, spec });
    const [pod] = await tenant.client.list(Pods, { labelSelector: "app=held" });
    const [nodeClaim] = await listNodeClaims(env, "held");
    const name = listMachines("held")?.[0]?.name;
    await tenant.client.delete(NodeClaims, nodeClaim!.metadata);
    const message = `Its drain waits: the pod default/${pod?.metadata.name} is held by the PodDisruptionBudget keep-one.`;
    await expect.poll(() => getProblem(`team/${name}`), POLL).toMatchObject({ reason: "DrainBlocked", message });
    expect(listMachines("held")?.find((row) => row.name === name)).toMatchObject({ stage: "Draining" });
  });

  it("the pod that holds a deleted claim's drain, for as long as it does", async ({ expect }) => {
    const [pod] = await tenant.client.list(Pods, { labelSelector: "app=pinned" });
    const setPin = (value: string | null) =>
      tenant.client.patch(Pods, pod!.metadata, {
        metadata: { annotations: { "karpenter.sh/do-not-disrupt": value }, finalizers: ["example.com/hold"] },
      });
    await setPin("true");
    const name = listMachines("pinned")?.[0]?.name ?? "";
    const getMachine = () => listMachines("pinned")?.find((row) => row.name === name);
    await host.client.delete(MachineClaims, { namespace: "team", name });
    const drainBlockers = [{ pod: `default/${pod?.metadata.name}`, reason: "DoNotDisrupt" }];
    await expect.poll(getMachine).toMatchObject({ phase: "Deleting", stage: "Draining", drainBlockers });
    await setPin(null);
    await expect.poll(() => JSON.stringify(getMachine() ?? {})).not.toContain("DoNotDisrupt");
  });

  it("a provider's refusal, with its message", async ({ expect }) => {
    await env.deploy("refusing");
    await expect
      .poll(() => getPool("team", "refusing"))
      .toMatchObject({
        reason: "InBackoff",
        lastFailure: { reason: "OutOfStock", message: "The rack secret-rack-7 is full." },
        backoffs: [{ type: "small", reason: "OutOfStock" }],
      });
    await env.undeploy("refusing");
  });

  it("a pool whose machines never join", async ({ expect }) => {
    await env.deploy("mute");
    await expect
      .poll(() => getPool("team", "mute"), POLL)
      .toMatchObject({ phase: "Failed", reason: "MachinesFailing", lastFailure: { reason: "JoinTimeout" } });
    await expect
      .poll(async () => (await check("team")).out, { interval: 2000 })
      .toMatch(
        /\nteam +mute +mute +Failed .* In back-off: small for \d+s more .* Last failure \d+s ago: JoinTimeout of mute-/,
      );
    await env.undeploy("mute");
    const shown = listAll().flatMap(({ machines }) => machines.filter(({ pool }) => pool === "mute"));
    expect(shown.map(({ phase }) => phase)).not.toContain("Available");
  });
});

it("keeps a pool's failure over a restart of its shim, and drops it once a machine is Ready", async () => {
  await env.startShim(team);
  await expect.poll(() => env.shim?.log()).toContain("Karpenter started");
  const readPool = async () =>
    (await nodeyardJson(["status", onHost])).pools.find(({ name }: { name: string }) => name === "mute");
  await expect.poll(readPool).toMatchObject({ reason: "MachinesFailing", lastFailure: { reason: "JoinTimeout" } });
  cloud.behaviours.delete("mute");
  await env.deploy("mute");
  await expect.poll(() => getPool("team", "mute")?.phase).toBe("Available");
  expect(getPool("team", "mute")?.lastFailure).toBeUndefined();
});
