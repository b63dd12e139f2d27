import { ClusterInstancetypes, HarvesterSettings, KubeVirtInstalls, type Labels, Nodes } from "@nodeyard/types";
import { expect, it } from "vitest";
import { createHarvester, createKubeVirt, FakeCluster } from "../testing/fake-cluster.ts";
import { buildNode, withInstance } from "../testing/objects.ts";
import { expandRecording, INSTANCETYPE, OBSOLETE_MODEL, RECORDED } from "../testing/recorded-launchers.ts";

it.each(Object.entries(RECORDED))(
  "predicts the launcher pod that KubeVirt created for a VM with %s",
  async (_, recorded) => {
    const { platform, type, install, requests, selector } = expandRecording(recorded);
    const buildHost = (name: string, labels: Partial<Labels>) =>
      buildNode(name, {
        labels: { ...selector, ...labels },
        allocatable: { "nvidia.com/T4": "2", "nvidia.com/GA102GL_A10": "1" },
      });
    const hosts = [
      buildHost("fit", {}),
      buildHost("obsolete", { [OBSOLETE_MODEL]: "true" }),
      ...Object.keys(selector).map((key) => buildHost(`without ${key}`, { [key]: undefined })),
    ];
    const cluster = new FakeCluster(platform)
      .set(Nodes, ...hosts)
      .set(KubeVirtInstalls, install)
      .set(ClusterInstancetypes, INSTANCETYPE);
    const feasibility = await cluster.check(type);

    expect(feasibility.requests).toEqual(requests);
    expect(feasibility.feasibleHosts?.map(({ name }) => name)).toEqual(
      recorded.hasNamedModel ? ["fit", "obsolete"] : ["fit"],
    );
    const { podUsage } = feasibility.demand;
    expect(recorded.limits && [podUsage["limits.cpu"], podUsage["limits.memory"]]).toEqual(recorded.limits);
  },
);

it.each([
  [{ domain: { cpu: { model: "EPYC" } } }, "it does not support the CPU model EPYC"],
  [{ architecture: "s390x" }, "it is not s390x"],
  [{ domain: { machine: { type: "pc" } } }, "it does not support the machine type pc"],
  [{ domain: { cpu: { features: [{ name: "avx" }] } } }, "it lacks the CPU feature avx"],
  [{ domain: { cpu: { realtime: {} } } }, "it cannot run realtime guests"],
])("a host without the label that KubeVirt adds for %j is refused", async (instance, problem) => {
  expect(await createKubeVirt().findFailure(withInstance(instance))).toContain(
    `NoHostMatches: Host a matches, but ${problem}`,
  );
});

it("the type's resources are the guest's, with whole CPUs", async () => {
  const { resources } = await createKubeVirt().check({
    resources: { cpu: "1500m", memory: "2Gi", "example.org/x": 3 },
  });
  expect(resources).toEqual({ cpu: "2", memory: "2Gi", "example.org/x": 3 });
});

it("the first failure is reported, and the next one once that is ignored", async () => {
  const type = { network: "none", diskSize: "1Gi" };
  expect((await createKubeVirt().check(type)).failure?.reason).toBe("NetworkUnreachable");
  expect(await createKubeVirt().check({ ...type, ignore: ["NetworkUnreachable"] })).toMatchObject({
    failure: { reason: "StorageClassMissing" },
    warnings: [expect.stringContaining("vms/none does not exist")],
  });
});

it.each([
  ["kubevirts.kubevirt.io", createKubeVirt().forbid(KubeVirtInstalls)],
  ["settings.harvesterhci.io", createHarvester().forbid(HarvesterSettings)],
])("without access to %s, CPU and memory requests are unknown", async (name, cluster) => {
  const { requests, notChecked, failure } = await cluster.check();
  expect([requests.cpu, requests.memory, notChecked, failure]).toEqual([undefined, undefined, [name], undefined]);
});

it.each([
  ["its defaults", [], 405],
  ["its value", [{ metadata: { name: "overcommit-config" }, value: '{"cpu":200}', default: '{"cpu":400}' }], 2005],
  ["its own default", [{ metadata: { name: "overcommit-config" }, value: "", default: '{"cpu":400}' }], 1005],
])("Harvester's overcommit-config gives 4 vCPUs a request by %s", async (_, settings, millicores) => {
  const { requests } = await createHarvester()
    .set(HarvesterSettings, ...settings)
    .check({ resources: { cpu: 4, memory: "1Gi" } });
  expect(requests.cpu).toBe(millicores);
});
