import { ClusterInstancetypes, Instancetypes } from "@nodeyard/types";
import { expect, it } from "vitest";
import { FakeCluster } from "../testing/fake-cluster.ts";
import { buildTemplate } from "../testing/objects.ts";
import { expandInstancetype } from "./instancetype.ts";

const gpus = [{ name: "gpu", deviceName: "nvidia.com/T4" }];
const cluster = new FakeCluster()
  .set(ClusterInstancetypes, { metadata: { name: "u1" }, spec: { cpu: { guest: 2 }, memory: { guest: "4Gi" } } })
  .set(Instancetypes, {
    metadata: { namespace: "vms", name: "u1" },
    spec: {
      cpu: { guest: 8, dedicatedCPUPlacement: true },
      memory: { guest: "8Gi", overcommitPercent: 25 },
      gpus,
      nodeSelector: { rack: "1" },
    },
  });
const forbidden = new FakeCluster().forbid(ClusterInstancetypes);
const expand = (type: object, reader = cluster) =>
  expandInstancetype(buildTemplate({ resources: {}, instancetype: { name: "u1" }, ...type }), reader);

it.each<[string, object, FakeCluster]>([
  ["from the cluster's instancetype", {}, cluster],
  ["from one that the type's resources repeat", { resources: { cpu: "1500m", memory: "4096Mi" } }, cluster],
  ["from the type, if instancetypes are forbidden to read", { resources: { cpu: 2, memory: "4Gi" } }, forbidden],
])("the size comes %s", async (_, type, reader) => {
  expect((await expand(type, reader)).domain).toMatchObject({ cpu: { sockets: 2 }, memory: { guest: "4Gi" } });
});

it("a namespaced instancetype brings its devices, selector, pinning and overcommit", async () => {
  expect(await expand({ instancetype: { name: "u1", kind: "virtualmachineinstancetypes" } })).toMatchObject({
    nodeSelector: { rack: "1" },
    domain: {
      cpu: { sockets: 8, dedicatedCpuPlacement: true },
      resources: { requests: { memory: "6Gi" } },
      devices: { gpus },
    },
  });
});

it.each<[string, object, FakeCluster]>([
  ["u2 does not exist.", { instancetype: { name: "u2" } }, cluster],
  ["u2 does not exist in vms.", { instancetype: { name: "u2", kind: "VirtualMachineInstancetype" } }, cluster],
  ["u1 has 2 CPUs and 4Gi.", { resources: { cpu: 3 } }, cluster],
  ["u1 has 2 CPUs and 4Gi.", { resources: { memory: "4G" } }, cluster],
  ["u1 may not be read, so the type's size is unknown.", { resources: { cpu: 2 } }, forbidden],
])("the template is invalid when the instancetype %s (%#)", async (message, type, reader) => {
  await expect(expand(type, reader)).rejects.toMatchObject({
    reason: "InvalidTemplate",
    message: expect.stringContaining(message),
  });
});
