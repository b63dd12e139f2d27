import type { Admitted, Refusal } from "@nodeyard/provider";
import {
  type Labels,
  LAUNCHER_LABELS,
  type NodeProvider,
  Nodes,
  NodeyardLabel,
  Pods,
  ResourceQuotas,
} from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { createKubeVirt, type FakeCluster } from "../testing/fake-cluster.ts";
import { buildMachine, buildNode, buildProvider } from "../testing/objects.ts";
import { Preflight } from "./preflight.ts";

const T4 = "nvidia.com/T4";
const GPU_TYPE = { devices: [{ deviceName: T4 }] };
const createGpuCluster = (count: number) =>
  createKubeVirt().set(Nodes, buildNode("a", { allocatable: { [T4]: String(count) } }));
const quota = (hard: Labels, used: Labels = {}) => ({
  metadata: { namespace: "vms", name: "q" },
  spec: { hard },
  status: { used },
});
const admit = (provider: NodeProvider, name: string): Admitted => ({ ...buildMachine(name, name), provider });

function buildLauncher(claimUid: string, requests: Labels) {
  const labels = { ...LAUNCHER_LABELS, [NodeyardLabel.claimUid]: claimUid };
  return { metadata: { name: claimUid, labels }, spec: { nodeName: "a", containers: [{ resources: { requests } }] } };
}

function createPreflight(cluster: FakeCluster, refusal?: Refusal) {
  const dryRuns = { findRefusal: async () => refusal, findArchitecture: async () => undefined };
  return new Preflight(cluster, dryRuns, ({ location }) => location.server === undefined);
}

async function getOffer(cluster: FakeCluster, type: object, claimUids: string[] = [], refusal?: Refusal) {
  const provider = buildProvider(type);
  const admitted = claimUids.map((uid) => admit(provider, uid));
  return (await createPreflight(cluster, refusal).listOffers(provider, admitted))[0]!;
}

describe("an offer", () => {
  it("has the type's fields, and counts the VMs that fit with their overhead", async () => {
    expect(await getOffer(createKubeVirt(), { resources: { cpu: 2, memory: "4Gi" }, cost: 7, maxCapacity: 9 })).toEqual(
      {
        name: "t",
        resources: { cpu: "2", memory: "4Gi" },
        cost: 7,
        maxCapacity: 9,
        templateHash: expect.stringMatching(/^[0-9a-f]{16}$/),
        available: 3,
      },
    );
  });

  it("of a type that no empty host could hold says so", async () => {
    expect(await getOffer(createKubeVirt(), { resources: { memory: "16Gi" } })).toMatchObject({
      available: 0,
      reason: "InsufficientResources",
      message: expect.stringContaining("Host a matches, but it has 16Gi of memory in total, and the VM needs 16.3Gi"),
    });
  });

  it.each<[string, object, Refusal | undefined, string]>([
    ["a bad toleration", { tolerations: ["a=b:Never"] }, undefined, 'tolerations[0]: "Never" is not a taint effect'],
    ["a VM that the dry run finds invalid", {}, { reason: "InvalidTemplate", message: "bad field" }, "bad field"],
  ])("with %s has no hash, so that running nodes do not drift", async (_, type, refusal, message) => {
    const offer = await getOffer(createKubeVirt(), type, [], refusal);
    expect(offer).toMatchObject({ available: 0, reason: "InvalidTemplate", message: expect.stringContaining(message) });
    expect(offer).not.toHaveProperty("templateHash");
  });

  it("gives the dry run's refusal only when every check has passed", async () => {
    const refusal = { reason: "Forbidden", message: "no" };
    expect(await getOffer(createKubeVirt(), {}, [], refusal)).toMatchObject({ ...refusal, available: 0 });
    expect((await getOffer(createKubeVirt(), { network: "none" }, [], refusal)).reason).toBe("NetworkUnreachable");
  });

  it.each([
    [Nodes, "nodes"],
    [Pods, "pods"],
  ])("has no count when a kind is forbidden to read (%#)", async (kind, name) => {
    expect(await getOffer(createKubeVirt().forbid(kind), {})).toMatchObject({
      available: undefined,
      notChecked: [name],
      message: `These were not checked, because they may not be read: ${name}.`,
    });
  });

  it("only warns of a shortage that the type ignores", async () => {
    const type = { resources: { memory: "64Gi" }, ignore: ["InsufficientResources"] };
    expect(await getOffer(createKubeVirt(), type)).toMatchObject({
      available: undefined,
      reason: undefined,
      warnings: [expect.stringContaining("in total")],
    });
  });

  it.each<[string, object, string[], number]>([
    ["is the lower of the hosts' count and the quota's", {}, [], 2],
    ["leaves the quota's share to a machine with no pod yet", {}, ["m"], 1],
    ["is the hosts' count if the quota is ignored", { ignore: ["QuotaExceeded"] }, [], 4],
  ])("%s", async (_, type, claimUids, available) => {
    const cluster = createGpuCluster(4).set(ResourceQuotas, quota({ pods: "2" }));
    expect((await getOffer(cluster, { ...GPU_TYPE, ...type }, claimUids)).available).toBe(available);
  });

  it("does not charge the quota twice for a machine that has its pod", async () => {
    const cluster = createGpuCluster(4)
      .set(ResourceQuotas, quota({ pods: "2" }, { pods: "1" }))
      .set(Pods, buildLauncher("m", { [T4]: "1" }));
    expect((await getOffer(cluster, GPU_TYPE, ["m"])).available).toBe(1);
  });

  it.each<[string, string[], object[], true | undefined]>([
    ["its own machine holds the GPU", ["m"], [], true],
    ["someone else's pod holds the GPU", [], [], undefined],
    ["a quota would refuse the replacement", ["m"], [quota({ memory: "1Mi" })], undefined],
  ])("is full or not when %s", async (_, claimUids, quotas, full) => {
    const cluster = createGpuCluster(1)
      .set(Pods, buildLauncher("m", { [T4]: "1" }))
      .set(ResourceQuotas, ...quotas);
    const offer = await getOffer(cluster, GPU_TYPE, claimUids);
    expect([offer.available, offer.reason, offer.full]).toEqual([0, "DeviceUnavailable", full]);
  });
});

describe("a capacity check", () => {
  const provider = buildProvider(GPU_TYPE);
  const buildCheck = (machine = buildMachine()) =>
    createPreflight(createGpuCluster(1)).buildCapacityCheck(provider, machine, []);

  it("counts a machine that was admitted after the check was built", async () => {
    const check = await buildCheck();
    expect(check([])).toBeUndefined();
    expect(check([admit(provider, "other")])).toMatchObject({ reason: "DeviceUnavailable", inCatalogue: true });
  });

  it("does not count a machine in another cluster", async () => {
    const elsewhere = { ...admit(provider, "other"), location: { server: "https://other.example" } };
    expect((await buildCheck())([elsewhere])).toBeUndefined();
  });

  it("marks a refusal that only the claim's own properties cause", async () => {
    const machine = buildMachine();
    machine.claim.spec.properties = { "kubevirt.vcluster.com/network-attachment-definition": "none" };
    expect((await buildCheck(machine))([])).toMatchObject({ reason: "NetworkUnreachable", inCatalogue: false });
  });
});
