import type { KubeVirtSpec } from "@nodeyard/types";

export type Type = Partial<KubeVirtSpec["nodeTypes"][number]>;

export const DISK = { diskSize: "10Gi", storageClassName: "local" };

/** KubeVirt types that cannot be built, each with its reason and a part of its message. */
export const UNUSABLE: [string, Type, string, string][] = [
  [
    "no class, and the cluster no default",
    { diskSize: "1Gi" },
    "StorageClassMissing",
    "has no default. Set storageClassName to one of",
  ],
  ["an empty class", { ...DISK, storageClassName: "" }, "StorageClassMissing", "turns provisioning off"],
  ["an unknown class", { ...DISK, storageClassName: "fast" }, "StorageClassMissing", "class fast does not exist"],
  [
    "a missing DataSource",
    { ...DISK, dataSource: "images/none" },
    "ImageNotReady",
    "DataSource images/none does not exist",
  ],
  [
    "a misspelt device",
    {
      devices: [{ deviceName: "nvidia.com/t4" }],
      hostSelector: [{ key: "kubernetes.io/hostname", operator: "In", values: ["b"] }],
    },
    "DeviceUnavailable",
    "set deviceName to one of nvidia.com/T4",
  ],
  ["more memory than any host", { resources: { memory: "64Gi" } }, "InsufficientResources", "of memory in total"],
  [
    "a CPU model that no host has",
    { mergeVirtualMachineTemplate: { spec: { template: { spec: { domain: { cpu: { model: "EPYC" } } } } } } },
    "NoHostMatches",
    "does not support the CPU model EPYC",
  ],
  [
    "an architecture that no host has",
    { mergeVirtualMachineTemplate: { spec: { template: { spec: { architecture: "s390x" } } } } },
    "NoHostMatches",
    "it is not s390x",
  ],
  [
    "a bad toleration",
    { tolerations: ["a=b:Never"] },
    "InvalidTemplate",
    'tolerations[0]: "Never" is not a taint effect',
  ],
  [
    "what a webhook refuses",
    { mergeVirtualMachineTemplate: { spec: { runStrategy: "Sometimes" } } },
    "InvalidTemplate",
    "run strategy is not known",
  ],
  ["a misspelt field", { mergeVirtualMachineTemplate: { metadata: { lables: {} } } }, "InvalidTemplate", "lables"],
];
