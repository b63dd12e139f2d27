// What the shim does when its tenant is not, or does not stay, the one that it knows.
import { chmodSync, copyFileSync, rmSync, writeFileSync } from "node:fs";
import {
  AutoNodesEnvironment,
  type Cluster,
  getBridgePath,
  type RunningService,
  type ServiceOptions,
} from "@nodeyard/lab";
import {
  ConfigMaps,
  CustomResourceDefinitions,
  getRevision,
  type KubeObject,
  MachineClasses,
  NodeClaims,
  NodePools,
  type Resource,
} from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { getNames, poolsConfig, small } from "../support/auto-nodes.ts";
import { nodeyardJson, runUninstallCheck } from "../support/cli.ts";
import { labForFile } from "../support/lab.ts";

const lab = await labForFile();
const [env, spare] = await Promise.all([
  AutoNodesEnvironment.start(lab, { hasOwnEtcd: true }),
  lab.addCluster("spare", { kind: "api-only" }),
]);
const { host, tenant, cloud } = env;
await Promise.all([
  ...["workers", "refused"].map((name) => env.applyProvider(name, [small])),
  ...["second", "third"].map((name) => host.addNamespace(name)),
]);
cloud.behaviours.set("refused", () => ({ refuses: true }));

const config = poolsConfig({ workers: {}, refused: {} });
const folder = lab.directory;
writeFileSync(`${folder}/empty`, "{}");
writeFileSync(`${folder}/renamed`, "tenant: {name: renamed}");
const swapped = `${folder}/swapped.kubeconfig`;
copyFileSync(tenant.kubeconfig, swapped);
/** Does not wait until it is ready, which a shim that cannot serve is only for a moment, if at all. */
const launch = (namespace: string, options: Partial<ServiceOptions> = {}) =>
  lab.launchService("karpenter-shim", {
    kubeconfig: host.kubeconfig,
    tenantKubeconfig: swapped,
    namespace,
    flags: ["--no-leader-elect"],
    config,
    env: { BATCH_IDLE_DURATION: "300ms" },
    ...options,
  });
async function start(namespace: string, options?: Partial<ServiceOptions>) {
  const service = await launch(namespace, options);
  await service.ready();
  return service;
}
let shim = await start("team");
async function restart(options?: Partial<ServiceOptions>) {
  await shim.stop();
  shim = await start("team", options);
}
await env.deploy("workers");

const MARKED = "machineclasses.nodeyard.dev";
const readCrd = (cluster: Cluster, name: string) => cluster.client.get(CustomResourceDefinitions, { name });
const readMark = async (cluster: Cluster) =>
  (await readCrd(cluster, MARKED))?.metadata.annotations?.["nodeyard.dev/owner"];
const removeMark = () => tenant.kubectl(["annotate", "crd", MARKED, "nodeyard.dev/owner-"]);
const countStarts = (service: RunningService) => service.log().match(/Karpenter started/g)?.length ?? 0;
const readMetrics = async (service: RunningService) => (await service.get("/metrics")).text();
const reported = async (namespace: string) =>
  (await nodeyardJson(["status", `--kubeconfig=${host.kubeconfig}`, `--namespace=${namespace}`])).pools;
const uninstall = (namespace: string, file = "empty") =>
  runUninstallCheck("karpenter-shim", [
    `--kubeconfig=${host.kubeconfig}`,
    `--tenant-kubeconfig=${tenant.kubeconfig}`,
    `--namespace=${namespace}`,
    `--config=${folder}/${file}`,
  ]);
async function tenantState() {
  const resources: Resource<KubeObject>[] = [CustomResourceDefinitions, NodePools, MachineClasses, NodeClaims];
  const objects = await Promise.all(resources.map((resource) => tenant.client.list(resource)));
  return objects.flat().map(({ metadata: { name, uid, generation } }) => ({ name, uid, generation }));
}

describe("a tenant belongs to one shim", () => {
  it("and a second changes nothing, says whose it is, and can be uninstalled", async () => {
    await expect.poll(() => env.listPodNodes("workers")).toHaveLength(1);
    const before = await tenantState();
    const second = await launch("second", { config: poolsConfig({ other: {} }) });
    const owner = "belongs to the shim with tenant.name team in the namespace team of this host";
    await expect
      .poll(() => reported("second"))
      .toMatchObject([{ phase: "Failed", message: expect.stringContaining(owner) }]);
    await expect.poll(() => second.log()).toContain(owner);
    expect((await second.get("/readyz")).status).toBe(503);
    expect(await readMetrics(second)).toContain('nodeyard_shim_blocked{reason="OtherOwner"} 1');
    expect(await uninstall("second")).toBe("");
    await second.stop();
    expect([await tenantState(), countStarts(second)]).toEqual([before, 0]);
  });

  it("also when it has no mark yet, and the wrong shim comes first", async () => {
    const mark = await readMark(tenant);
    await shim.stop();
    await removeMark();
    await host.client.delete(ConfigMaps, { namespace: "team", name: "karpenter-shim-team-identity" });
    const second = await launch("second");
    await expect.poll(() => second.log()).toContain("the shim whose claims are in the namespace team");
    expect([await readMark(tenant), await uninstall("second")]).toEqual([undefined, ""]);
    await second.stop();
    await restart();
    await expect.poll(() => readMark(tenant)).toBe(mark);
  });

  it("which keeps its machines, and leaves the other cluster alone, when its kubeconfig is swapped", async () => {
    // A Karpenter that has not read the file yet would get the other cluster's CA, exit, and be started again.
    await expect.poll(() => shim.log()).toContain("Starting workers");
    const claims = await env.listClaims("workers");
    copyFileSync(spare.kubeconfig, swapped);
    await expect.poll(() => shim.log()).toContain("belong to another cluster");
    expect([await spare.client.list(CustomResourceDefinitions), countStarts(shim)]).toEqual([[], 1]);
    copyFileSync(tenant.kubeconfig, swapped);
    await expect.poll(() => countStarts(shim)).toBe(2);
    expect((await env.listClaims("workers")).map(({ metadata }) => metadata)).toEqual(
      claims.map(({ metadata }) => metadata),
    );
  });

  it("also when two start at once, until the other takes over as it is told", async () => {
    const both = await Promise.all(
      ["second", "third"].map((namespace) => launch(namespace, { tenantKubeconfig: spare.kubeconfig })),
    );
    const findCommand = (service: RunningService) => /kubectl (annotate [^"]+)/.exec(service.log())?.[1];
    await expect.poll(() => [both.filter(countStarts).length, both.filter(findCommand).length]).toEqual([1, 1]);
    const [winner, loser] = [both.find(countStarts)!, both.find(findCommand)!];
    expect(loser).not.toBe(winner);
    await spare.kubectl(findCommand(loser)!.split(" "));
    await expect.poll(() => [countStarts(loser), winner.log().includes("Karpenter stopped")]).toEqual([1, true]);
    await expect.poll(() => findCommand(winner)).toBeDefined();
    await Promise.all(both.map((service) => service.stop()));
  });
});

it("a changed tenant.name is refused, also by the uninstall hook, while the old one has machines", async () => {
  await shim.stop();
  shim = await launch("team", { config: { ...config, tenant: { name: "renamed" } } });
  const cause = "tenant.name is renamed, and the tenant has machines under the name team";
  await expect.poll(() => shim.log()).toContain(cause);
  expect(await uninstall("team", "renamed")).toContain(cause);
  await shim.stop();
  expect(countStarts(shim)).toBe(0);
  await host.client.delete(ConfigMaps, { namespace: "team", name: "karpenter-shim-renamed-pools" });
});

it("newer CRDs of Karpenter stay", async () => {
  const [pools, claims] = ["nodepools.karpenter.sh", "nodeclaims.karpenter.sh"];
  const patch = (name: string, ...operations: object[]) =>
    tenant.kubectl(["patch", "crd", name, "--type=json", `--patch=${JSON.stringify(operations)}`]);
  const [revision, schema] = [
    "/metadata/annotations/nodeyard.dev~1revision",
    "/spec/versions/0/schema/openAPIV3Schema",
  ];
  const next = String(getRevision((await readCrd(tenant, pools))!) + 1);
  await patch(
    pools,
    { op: "add", path: revision, value: next },
    { op: "add", path: `${schema}/description`, value: "" },
  );
  await patch(claims, { op: "add", path: `${schema}/properties/spec/properties/later`, value: { type: "string" } });
  const before = await tenantState();
  await restart();
  await expect.poll(() => countStarts(shim)).toBe(1);
  expect(await tenantState()).toEqual(before);
});

it("a back-off outlasts a restart", async () => {
  const causes = async () => {
    const reports = await host.client.get(ConfigMaps, { namespace: "team", name: "karpenter-shim-team-pools" });
    return JSON.parse(reports?.data?.refused ?? "{}").types?.map(({ cause }: { cause?: string }) => typeof cause);
  };
  await env.deploy("refused");
  await expect.poll(causes).toEqual(["string"]);
  await tenant.kubectl(["delete", "deployment", "refused"]);
  await shim.stop();
  await host.client.delete(ConfigMaps, { namespace: "team", name: "karpenter-shim-team-pools" });
  await restart();
  await expect.poll(causes).toBeDefined();
  expect(await causes()).toEqual(["string"]);
});

it("a Karpenter that keeps crashing is reported until it runs", async () => {
  const [program, broken] = [`${folder}/bridge`, `${folder}/broken`];
  writeFileSync(program, `#!/bin/sh\n[ $# = 0 ] && [ -e '${broken}' ] && exit 3\nexec '${getBridgePath()}' "$@"\n`);
  chmodSync(program, 0o755);
  writeFileSync(broken, "");
  await shim.stop();
  shim = await launch("team", { env: { NODEYARD_BRIDGE: program, BATCH_IDLE_DURATION: "300ms" } });
  const message = expect.stringContaining("Karpenter keeps exiting (status 3)");
  await expect.poll(() => env.listEventMessages("workers", "KarpenterCrashing")).toEqual([message]);
  expect(await env.getClassStatus("workers")).toMatchObject({ phase: "Failed", message });
  expect(await readMetrics(shim)).toMatch(/nodeyard_karpenter_exits_total [3-9][^]*{reason="KarpenterCrashing"} 1/);
  await expect.poll(() => reported("team")).toMatchObject([{ message }, { message }]);
  rmSync(broken);
  await expect.poll(() => env.getClassStatus("workers")).toMatchObject({ phase: "Available" });
});

it("a static NodePool of the tenant's own turns its gate on", async () => {
  expect(shim.log()).toContain('"gates":["ReservedCapacity","NodeRepair"]');
  const { template } = (await tenant.client.get(NodePools, { name: "workers" }))!.spec;
  await tenant.client.create(NodePools, { metadata: { name: "own" }, spec: { template, replicas: 1 } });
  await expect.poll(() => env.listNodes("own")).toHaveLength(1);
  await tenant.client.patch(NodePools, { name: "own" }, { spec: { replicas: 0 } });
});

it("Karpenter starts again when the tenant is restored from a snapshot", async () => {
  await tenant.saveSnapshot();
  const before = countStarts(shim);
  await tenant.restoreSnapshot();
  await expect.poll(() => countStarts(shim)).toBeGreaterThan(before);
  await expect.poll(() => shim.log()).toContain("may have been restored from a snapshot");
});

it("a restored NodeClaim whose machine never joined and has gone is deleted", async () => {
  const [node] = await env.listPodNodes("workers");
  const { metadata, spec, status } = (await tenant.client.list(NodeClaims)).find(
    (each) => each.status?.nodeName === node,
  )!;
  const name = "restored";
  await shim.stop();
  await tenant.client.create(NodeClaims, { metadata: { name, labels: metadata.labels }, spec });
  const conditions = status!.conditions!.filter(({ type }) => type === "Launched");
  const launched = { providerID: `${status!.providerID}-gone`, conditions };
  await tenant.client.patch(NodeClaims, { name }, { status: launched }, { subresource: "status" });
  await restart();
  await expect.poll(() => tenant.client.get(NodeClaims, { name })).toBeUndefined();
  expect(await env.listPodNodes("workers")).toEqual([node]);
});

describe("a deleted CRD", () => {
  it("is installed again, with its mark and pools, and costs no node", async () => {
    const [mark, nodes] = [await readMark(tenant), await env.listPodNodes("workers")];
    const { uid } = (await readCrd(tenant, MARKED))!.metadata;
    await tenant.client.delete(CustomResourceDefinitions, { name: MARKED });
    await expect.poll(async () => (await readCrd(tenant, MARKED))?.metadata.uid ?? uid).not.toBe(uid);
    await expect.poll(() => env.getClassStatus("workers")).toMatchObject({ phase: "Available" });
    expect([await readMark(tenant), await env.listPodNodes("workers")]).toEqual([mark, nodes]);
  });

  it("of NodeClaims does not stay Terminating behind a drain that needs a new node", async () => {
    const [old] = await env.listPodNodes("workers");
    await tenant.kubectl(["create", "pdb", "workers", "--selector=app=workers", "--min-available=1"]);
    await shim.stop();
    await tenant.client.delete(CustomResourceDefinitions, { name: "nodeclaims.karpenter.sh" });
    await restart();
    await expect.poll(async () => (await env.listNodes("workers")).length).toBe(2);
    expect(await env.listPodNodes("workers")).toEqual([old]);
    expect(cloud.machines.size).toBeGreaterThanOrEqual(2);
    expect((await env.listClaims("workers")).find(({ metadata }) => metadata.name === old)).toBeDefined();
    await tenant.kubectl(["delete", "pdb", "workers"]);
    await expect.poll(async () => getNames(await env.listClaims("workers"))).not.toContain(old);
    await expect.poll(() => env.listPodNodes("workers")).toHaveLength(1);
  });
});

it("a shim carries on from a host that was restored with new UIDs", async () => {
  const ref = { namespace: "team", name: "karpenter-shim-team-identity" };
  const [mark, identity] = [await readMark(tenant), await host.client.get(ConfigMaps, ref)];
  await Promise.all([spare.addNamespace("team"), spare.installChartDefinitions("karpenter-shim")]);
  await spare.client.create(ConfigMaps, { metadata: ref, data: identity!.data });
  await restart({ kubeconfig: spare.kubeconfig });
  await expect.poll(() => countStarts(shim)).toBe(1);
  expect(await readMark(tenant)).toBe(mark);
});
