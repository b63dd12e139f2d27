import { computeAllocatable, computeOverhead, computeSize, resolveKubeletSettings } from "@nodeyard/auto-nodes/pools";
import { type AllocatableFields, configSchema } from "@nodeyard/config/karpenter-shim";
import { type ResourceList, sumResources } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { resolveSettings } from "../settings.ts";
import { mergeReport } from "./measurements.ts";

const DISK = "ephemeral-storage";

interface Given {
  method?: string;
  cluster?: AllocatableFields;
  config?: object;
  flags?: Record<string, string>;
}

function buildKubelet({ method, cluster, config, flags = {} }: Given = {}) {
  const kubeletExtraArgs = Object.entries(flags).map(([name, value]) => ({ name, value }));
  const privateNodes = { kubelet: { config }, joinNode: { nodeRegistration: { kubeletExtraArgs } } };
  return resolveKubeletSettings(
    resolveSettings(configSchema.parse({ join: { method }, privateNodes }), "team"),
    cluster,
  );
}

describe("what a kubelet reports", () => {
  // The figures are those of kubelet 1.34.3 on the lab's real machines, after `kubeadm join` with these settings.
  it.each<[string, Given, ResourceList]>([
    ["its defaults", {}, { cpu: 4, memory: "3996Mi", [DISK]: 243_497_856_212, pods: 110 }],
    [
      "one eviction threshold, which ends the other defaults",
      { config: { evictionHard: { "nodefs.available": "3%" } } },
      { cpu: 4, memory: "4Gi", [DISK]: 262_436_578_977, pods: 110 },
    ],
    [
      "the cluster's settings under ours",
      {
        cluster: {
          kubeReserved: { cpu: "300m", memory: "300Mi" },
          systemReserved: { cpu: "100m", memory: "50Mi" },
          evictionHard: { "nodefs.available": "1Gi" },
          podsPerCore: 10,
        },
        config: {
          kubeReserved: { memory: "200Mi" },
          systemReserved: { memory: "64Mi", [DISK]: "1Gi" },
          evictionHard: { "memory.available": "7.5%" },
        },
      },
      { cpu: "3900m", memory: 3_696_020_672, [DISK]: "262114932Ki", pods: 40 },
    ],
    [
      "reserved CPUs, a threshold of 100% and merged defaults",
      {
        cluster: { kubeReserved: { cpu: "300m", memory: "300Mi" } },
        config: {
          reservedSystemCPUs: "0",
          evictionHard: { "memory.available": "100%" },
          mergeDefaultEvictionSettings: true,
        },
        flags: { "pods-per-core": "5" },
      },
      { cpu: 3, memory: "3796Mi", [DISK]: 243_497_856_212, pods: 20 },
    ],
  ])("with %s", (_, given, reported) => {
    const capacity = { cpu: 4, memory: "4Gi", [DISK]: "264212084Ki", pods: 110 };
    expect(computeAllocatable(capacity, buildKubelet(given))).toEqual(sumResources([reported]));
  });

  it("with no isolation of storage and no eviction margin, has no disk and all its memory", () => {
    const config = { localStorageCapacityIsolation: false, maxPods: 30, podsPerCore: 10 };
    const kubelet = buildKubelet({ config, flags: { "experimental-allocatable-ignore-eviction": "true" } });
    const { allocatable } = computeSize({ name: "t", resources: { cpu: 4, memory: "1000Mi" } }, kubelet, {
      [DISK]: "5Gi",
    });
    expect(allocatable).toEqual({ cpu: "4", memory: "950Mi", pods: "30", nodes: "1" });
  });

  it.each(["k3s", "rke2"])(
    "under %s keeps no memory back, and 5% of the disk also beside other thresholds",
    (method) => {
      const capacity = { memory: "4Gi", [DISK]: 1000 };
      const cluster = { systemReserved: { memory: "1Gi" } };
      expect(computeAllocatable(capacity, buildKubelet({ method, cluster }))).toEqual({ memory: "4Gi", [DISK]: "950" });
      const config = { evictionHard: { "memory.available": "1Gi" } };
      expect(computeAllocatable(capacity, buildKubelet({ method, config }))).toEqual({ memory: "3Gi", [DISK]: "950" });
    },
  );

  it("counts each reserved CPU once", () => {
    expect(computeAllocatable({ cpu: 8 }, buildKubelet({ flags: { "reserved-cpus": "0-2,2,7" } }))).toEqual({
      cpu: "4",
    });
  });
});

describe("a type's size", () => {
  const type = { name: "t", resources: { cpu: 4, memory: "10000Mi" }, overhead: { kubeReserved: { cpu: "500m" } } };

  it("is less the kubelet's reservations, and what the kernel and the file system keep", () => {
    const config = {
      maxPods: 40,
      kubeReserved: { cpu: "1", memory: "300Mi" },
      systemReserved: { memory: "200Mi" },
      evictionHard: { "memory.available": "25%" },
    };
    expect(
      computeSize({ ...type, resources: { ...type.resources, [DISK]: "20Gi" } }, buildKubelet({ config })),
    ).toMatchObject({
      maxPods: 40,
      kubeReserved: { cpu: "500m", memory: "300Mi" },
      allocatable: { cpu: "3500m", memory: "6625Mi", pods: "40", [DISK]: "19Gi" },
    });
  });

  it("is less its huge pages, which Karpenter is left to subtract", () => {
    const size = computeSize({ ...type, resources: { ...type.resources, "hugepages-1Gi": "2000Mi" } }, buildKubelet());
    expect([size.allocatable.memory, computeOverhead(size).memory]).toEqual(["7400Mi", "600Mi"]);
  });

  it("follows a node that has more or less than the estimate, but not more than its type", () => {
    const measured = { memory: "9800Mi", pods: "50", cpu: "64", [DISK]: "90Gi" };
    const { allocatable, charge } = computeSize(type, buildKubelet(), measured);
    expect(allocatable).toMatchObject({ memory: "9800Mi", pods: "50", cpu: "3500m", [DISK]: "90Gi" });
    expect(charge).toEqual({ ...type.resources, nodes: 1 });
  });

  it("is measured as the least memory and the most devices that its nodes report", () => {
    const [gpu, pages] = ["nvidia.com/gpu", "hugepages-2Mi"];
    const reports: ResourceList[] = [
      { memory: "8Gi", [gpu]: "0", [pages]: "0" },
      { memory: "7Gi", [gpu]: "2", [pages]: "1Gi" },
      { memory: "8Gi", [gpu]: "3", "example.org/undeclared": "1" },
      { memory: "0", [gpu]: "1" },
    ];
    const measured = reports.reduce((known, report) => mergeReport(known, report, { [gpu]: 4, [pages]: "2Gi" }), {});
    expect(measured).toEqual({ memory: "7Gi", [gpu]: "3", [pages]: "1Gi" });
  });
});
