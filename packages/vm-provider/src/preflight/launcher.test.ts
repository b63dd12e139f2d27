import { expect, it } from "vitest";
import { MIB } from "./amounts.ts";
import { kubeVirtSizing, launcherRequests, type Sizing } from "./launcher.ts";

const kubeVirt = kubeVirtSizing({});
const harvester: Sizing = { overcommit: { cpu: 1000, memory: 150 }, overheadRatio: 1.5, isImposed: true };
const gpus = [{ name: "g", deviceName: "nvidia.com/T4" }];

it.each<[string, object, Sizing, number, number]>([
  ["KubeVirt's defaults", {}, kubeVirt, 400, 8192 + 308],
  ["a GPU", { devices: { gpus } }, kubeVirt, 400, 8192 + 1332],
  ["requests of its own", { resources: { requests: { cpu: 2, memory: "4Gi" } } }, kubeVirt, 2000, 4096 + 300],
  ["a CPU limit alone", { resources: { limits: { cpu: 3 } } }, kubeVirt, 3000, 8192 + 308],
  ["pinned CPUs", { cpu: { cores: 4, dedicatedCpuPlacement: true } }, harvester, 4000, 8192 + 612],
  ["huge pages", { memory: { guest: "8Gi", hugepages: { pageSize: "1Gi" } } }, kubeVirt, 400, 308],
  ["Harvester's defaults", {}, harvester, 400, 5461 + 454],
  ["a GPU on Harvester", { devices: { hostDevices: gpus } }, harvester, 400, 8192 + 1998],
])("the launcher of 4 vCPUs and 8Gi, with %s", (...[, change, sizing, cpu, mebibytes]) => {
  const requests = launcherRequests(
    { domain: { cpu: { cores: 4 }, memory: { guest: "8Gi" }, ...change } },
    sizing,
    true,
  );
  expect([requests.cpu, Math.round(requests.memory! / MIB)]).toEqual([cpu, mebibytes]);
});
