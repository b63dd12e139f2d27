import type { KubeVirtSpec } from "@nodeyard/types";

export type Type = Partial<KubeVirtSpec["nodeTypes"][number]>;

export const DISK = { diskSize: "10Gi", storageClassName: "local" };

/**
 * KubeVirt types that cannot be built, each with its reason and a part of its message: one that the preflight refuses,
 * and those that only the API server can. The preflight's unit tests have the rest.
 */
export const UNUSABLE: [string, Type, string, string][] = [
  ["an unknown class", { ...DISK, storageClassName: "fast" }, "StorageClassMissing", "class fast does not exist"],
  [
    "what a webhook refuses",
    { mergeVirtualMachineTemplate: { spec: { runStrategy: "Sometimes" } } },
    "InvalidTemplate",
    "run strategy is not known",
  ],
  ["a misspelt field", { mergeVirtualMachineTemplate: { metadata: { lables: {} } } }, "InvalidTemplate", "lables"],
];
