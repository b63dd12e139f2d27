// A NodeProvider's spec.kubeVirt and spec.harvester.
import * as z from "zod";
import { anyValue, celRule, quantitySchema } from "./definition.ts";
import { nodeType, nodeTypes } from "./node-type.ts";

/** The preflight's reasons that `ignore` can list. */
const PREFLIGHT_REASONS = [
  "NoHostMatches",
  "NetworkUnreachable",
  "HostUnschedulable",
  "NoVirtualization",
  "DeviceUnavailable",
  "InsufficientResources",
  "ImageNotReady",
  "DiskTooSmall",
  "StorageClassMissing",
  "StorageUnavailable",
  "QuotaExceeded",
] as const;
export type PreflightReason = (typeof PREFLIGHT_REASONS)[number];

const kubeconfigSecretRef = z.object({
  name: z.string(),
  namespace: z.string().optional().describe("Default: the provider's own."),
  key: z.string().optional().describe("Default: kubeconfig, config, value, or the only key."),
});

export const clusterRef = z.object({
  namespace: z.string().describe("Where the VMs are created."),
  kubeconfigSecretRef: kubeconfigSecretRef.optional().describe("For a cluster other than the host."),
  cluster: z
    .string()
    .optional()
    .describe("vCluster Platform's name for the cluster. Any but its own needs kubeconfigSecretRef."),
});
export type ClusterRef = z.infer<typeof clusterRef>;

const hostRequirement = z.object({
  key: z.string(),
  operator: z.enum(["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]),
  // So that an unquoted true or 4 gets through, to be read as text.
  values: z.array(anyValue).optional(),
});

const device = z.object({
  deviceName: z.string().describe("The resource that the host advertises, such as nvidia.com/GA102GL_A10."),
  count: z.int().min(1).max(64).optional().describe("Default: 1."),
});

const template = z.looseObject({});

/** Each can be set on the provider, for all its types, and on a type, which wins. */
const shortForm = {
  image: z.string().optional(),
  diskSize: quantitySchema.optional().describe("The size of the root disk."),
  network: z.string().optional().describe("A NetworkAttachmentDefinition, as namespace/name, or pod."),
  hostSelector: z.array(hostRequirement).optional().describe("Requirements on the labels of a VM's host."),
  tolerations: z.array(anyValue).optional().describe("For the hosts' taints. Objects, or text such as k=v:NoSchedule."),
  devices: z.array(device).optional().describe("PCI devices and vGPUs that are passed through."),
  ignore: z.array(z.enum(PREFLIGHT_REASONS)).optional().describe("Reasons for which the preflight only warns."),
};

const kubeVirtShortForm = {
  ...shortForm,
  image: shortForm.image.describe("A container disk. With diskSize, it or an https:// URL is imported by CDI."),
  dataSource: z.string().optional().describe("In place of image: a CDI DataSource, as namespace/name."),
  storageClassName: z.string().optional().describe("The root disk's storage class. Default: the cluster's."),
  instancetype: z
    .object({
      name: z.string(),
      kind: z.enum(["VirtualMachineClusterInstancetype", "VirtualMachineInstancetype"]).optional(),
    })
    .optional(),
};

const harvesterShortForm = {
  ...shortForm,
  image: shortForm.image.describe("A Harvester image: namespace/name, or its display name."),
};

const provider = {
  clusterRef,
  virtualMachineTemplate: template.optional().describe("A VirtualMachine's metadata and spec."),
};

const vmType = nodeType.extend({
  virtualMachineTemplate: template.optional().describe("Replaces the base one."),
  mergeVirtualMachineTemplate: template
    .optional()
    .describe("Changes the base one. Maps merge, and lists are replaced."),
});

const oneTemplate = celRule(
  "!has(self.virtualMachineTemplate) || !has(self.mergeVirtualMachineTemplate)",
  "set virtualMachineTemplate or mergeVirtualMachineTemplate, not both",
);

export const kubeVirtSchema = z.object({
  ...provider,
  ...kubeVirtShortForm,
  deploy: template.optional().describe("vCluster Platform installs KubeVirt with this. It has no effect."),
  nodeTypes: nodeTypes(vmType.extend(kubeVirtShortForm).meta(oneTemplate)),
});

export const harvesterSchema = z.object({
  ...provider,
  ...harvesterShortForm,
  nodeTypes: nodeTypes(vmType.extend(harvesterShortForm).meta(oneTemplate)),
});

/** Harvester's fields are a part of these. */
export type KubeVirtSpec = z.infer<typeof kubeVirtSchema>;
export type HarvesterSpec = z.infer<typeof harvesterSchema>;
