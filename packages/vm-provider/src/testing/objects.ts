// Builders for the unit tests. Each gives a healthy object, and takes what a test changes.
import {
  buildVmTemplate,
  getNodeType,
  type Platform,
  resolveVmOptions,
  type VmTemplate,
} from "@nodeyard/auto-nodes/node-types";
import type { Machine } from "@nodeyard/provider";
import {
  KVM,
  type Labels,
  LONGHORN_NAMESPACE,
  type Node,
  NodeLabel,
  type NodeProvider,
  parseKey,
  SCHEDULABLE_LABEL,
  TUN,
  VHOST_NET,
} from "@nodeyard/types";

export const GIB = 2 ** 30;

/** The NodeProvider `p`, whose only type is `t`. */
export function buildProvider(
  type: object = {},
  fields: object = { image: "os:1" },
  platform: Platform = "kubeVirt",
): NodeProvider {
  const nodeTypes = [{ name: "t", resources: { memory: "1Gi" }, ...type }];
  return { metadata: { name: "p" }, spec: { [platform]: { clusterRef: { namespace: "vms" }, nodeTypes, ...fields } } };
}

export function buildTemplate(...args: Parameters<typeof buildProvider>): VmTemplate {
  const provider = buildProvider(...args);
  return buildVmTemplate(resolveVmOptions(provider, getNodeType(provider, "t")));
}

/** The fields of a node type whose template has this instance spec. */
export function withInstance(instance: object, vmSpec: object = {}): { virtualMachineTemplate: object } {
  return { virtualMachineTemplate: { spec: { ...vmSpec, template: { spec: instance } } } };
}

export function buildMachine(name = "m1", uid = "abcdef12-3456"): Machine {
  const spec = { providerRef: "p", typeRef: "t", tenant: "team", pool: "gpus", joinSecretRef: { name } };
  return { claim: { metadata: { namespace: "claims", name, uid }, spec }, location: { namespace: "vms", name } };
}

export interface NodeChanges {
  /** An undefined value removes the label. */
  labels?: Partial<Labels>;
  annotations?: Labels;
  spec?: object;
  allocatable?: Labels;
  ready?: "False" | "Unknown";
}

export function buildNode(name: string, { labels, annotations, spec, allocatable, ready }: NodeChanges = {}): Node {
  const allLabels: Partial<Labels> = {
    [NodeLabel.hostname]: name,
    [NodeLabel.arch]: "amd64",
    [SCHEDULABLE_LABEL]: "true",
    "machine-type.node.kubevirt.io/q35": "true",
    ...labels,
  };
  const present = Object.entries(allLabels).filter((entry): entry is [string, string] => entry[1] !== undefined);
  const resources = { cpu: "8", memory: "16Gi", pods: "110", "ephemeral-storage": "100Gi" };
  return {
    metadata: { name, labels: Object.fromEntries(present), annotations },
    spec,
    status: {
      allocatable: { ...resources, [KVM]: "1k", [TUN]: "1k", [VHOST_NET]: "1k", ...allocatable },
      conditions: [{ type: "Ready", status: ready ?? "True" }],
    },
  };
}

export function buildImage(key: string, status: object = {}, spec: object = {}): object {
  return {
    metadata: parseKey(key),
    spec: { displayName: "Ubuntu", ...spec },
    status: { storageClassName: "longhorn-os", conditions: [{ type: "Imported", status: "True" }], ...status },
  };
}

/** With one empty disk of 1Ti. */
export function buildLonghornNode(name: string, spec: object = {}, status: object = {}): object {
  const conditions = ["Ready", "Schedulable"].map((type) => ({ type, status: "True" }));
  const main = { conditions, storageMaximum: 1024 * GIB, storageAvailable: 1024 * GIB };
  return {
    metadata: { namespace: LONGHORN_NAMESPACE, name },
    spec: { allowScheduling: true, disks: { main: { allowScheduling: true } }, ...spec },
    status: { conditions, diskStatus: { main }, ...status },
  };
}
