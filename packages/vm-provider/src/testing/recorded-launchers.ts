// The launcher pods that KubeVirt 1.9.0's virt-controller created for nodeyard's VMs. Harvester's requests were set as
// its source sets them. e2e/vm-provider/launcher.test.ts checks the lab's stand-in against the same figures.
import type { Platform } from "@nodeyard/auto-nodes/node-types";
import type { KubeVirtConfiguration, KubeVirtInstall, Labels } from "@nodeyard/types";
import { withInstance } from "./objects.ts";

/** Millicores and bytes. */
type CpuAndMemory = [cpu: number, memory: number];

export interface RecordedLauncher {
  platform?: "harvester";
  /** Overrides a type with 2 CPUs, 4Gi and a container disk. */
  type?: object;
  configuration?: KubeVirtConfiguration;
  /** The whole pod's. */
  requests: CpuAndMemory;
  /** The whole pod's, where its compute container has any. */
  limits?: CpuAndMemory;
  devices?: Record<string, number>;
  /** In addition to COMMON_SELECTOR. */
  selector?: Labels;
  /** Otherwise the pod keeps off hosts with OBSOLETE_MODEL. */
  hasNamedModel?: boolean;
}

const COMMON_REQUESTS = {
  "devices.kubevirt.io/kvm": 1,
  "devices.kubevirt.io/tun": 1,
  "devices.kubevirt.io/vhost-net": 1,
  "ephemeral-storage": 50_000_000,
  pods: 1,
};
const COMMON_SELECTOR = {
  "kubernetes.io/arch": "amd64",
  "kubevirt.io/schedulable": "true",
  "machine-type.node.kubevirt.io/q35": "true",
};
export const OBSOLETE_MODEL = "node-labeller.kubevirt.io/obsolete-host-model";
export const INSTANCETYPE = { metadata: { name: "u1.medium" }, spec: { cpu: { guest: 2 }, memory: { guest: "4Gi" } } };

const PLAIN: CpuAndMemory = [205, 4_619_374_272];
const withDomain = (domain: object): object => withInstance({ domain });
const small = { cpu: 1, memory: "1Gi" };

export const RECORDED: Record<string, RecordedLauncher> = {
  "a container disk": { requests: PLAIN },
  "an imported disk on Multus": { type: { diskSize: "40Gi", network: "lan" }, requests: PLAIN },
  "an instancetype": { type: { resources: {}, instancetype: { name: "u1.medium" } }, requests: PLAIN },
  "three CPUs": { type: { resources: { cpu: 3, memory: "4Gi" } }, requests: [305, 4_627_762_880] },
  "decimal memory": { type: { resources: { cpu: 1, memory: "4G" } }, requests: [105, 4_316_018_368] },
  "requests of its own": { type: withDomain({ resources: { requests: small } }), requests: [2005, 4_627_762_881] },
  "guaranteed resources": {
    type: withDomain({ resources: { requests: small, limits: small } }),
    requests: [2015, 4_757_620_481],
    limits: [2015, 4_757_620_481],
  },
  "two GPUs": {
    type: { resources: { cpu: 8, memory: "32Gi" }, devices: [{ deviceName: "nvidia.com/T4", count: 2 }] },
    requests: [805, 35_808_218_816],
    devices: { "nvidia.com/T4": 2 },
  },
  overcommit: {
    configuration: {
      developerConfiguration: { memoryOvercommit: 200, cpuAllocationRatio: 4 },
      additionalGuestMemoryOverheadRatio: "2",
    },
    requests: [505, 2_761_297_624],
  },
  "a CPU model": {
    type: withDomain({ cpu: { model: "EPYC" } }),
    requests: PLAIN,
    selector: { "cpu-model.node.kubevirt.io/EPYC": "true" },
    hasNamedModel: true,
  },
  "the cluster's nodeSelectors": {
    configuration: { developerConfiguration: { nodeSelectors: { vms: "yes" } } },
    requests: PLAIN,
    selector: { vms: "yes" },
  },
  Harvester: {
    platform: "harvester",
    type: { resources: { cpu: 4, memory: "8Gi" } },
    requests: [405, 6_237_325_856],
    limits: [4015, 9_125_986_912],
  },
  "a GPU on Harvester": {
    platform: "harvester",
    type: { resources: { cpu: 8, memory: "32Gi" }, devices: [{ deviceName: "nvidia.com/GA102GL_A10" }] },
    requests: [805, 36_615_622_681],
    limits: [8015, 36_640_622_681],
    devices: { "nvidia.com/GA102GL_A10": 1 },
  },
};

interface Recording {
  platform: Platform;
  type: object;
  install: KubeVirtInstall;
  requests: Record<string, number>;
  selector: Labels;
}

/** Fills in what all recordings have in common. */
export function expandRecording(recorded: RecordedLauncher): Recording {
  const {
    platform = "kubeVirt",
    configuration = {},
    requests: [cpu, memory],
  } = recorded;
  return {
    platform,
    type: { resources: { cpu: 2, memory: "4Gi" }, ...recorded.type },
    install: { metadata: { name: "kubevirt" }, spec: { configuration }, status: { defaultArchitecture: "amd64" } },
    requests: { cpu, memory, ...COMMON_REQUESTS, ...recorded.devices },
    selector: { ...COMMON_SELECTOR, ...recorded.selector },
  };
}
