import type { ResourceList } from "@nodeyard/types";

export const SIMULATED_OS = "Simulated machine";
/** A type of a Node's address that the lab's API servers prefer. It leads to a stand-in for a simulated kubelet's port. */
export const LAB_KUBELET_ADDRESS = "LabKubelet";

export interface MachineSpec {
  name: string;
  /** What its node will report: `cpu`, `memory`, and any devices. */
  resources: ResourceList;
  /** cloud-init data. */
  userdata: string;
  /** A simulated machine registers under this name, as the join script has a machine on GCE do. */
  nodeName?: string;
  /** A real machine then starts with no container runtime, CNI plugins, kubelet or kubeadm. */
  isStock?: boolean;
  /** A real machine then pulls images from the lab's registry, which must have been started. */
  usesRegistry?: boolean;
  /** A real machine then has no pod network of its own, and can join a cluster that knows nothing of the lab. */
  needsAddOns?: boolean;
  /** A real machine's kubelet and kubeadm, as paths by name. Default: the lab's. */
  programs?: Record<string, string>;
  /** A real machine then has this address, which must be that of one that is off. */
  address?: string;
  /** The `directory` of a real machine that is off. This one starts from its disks. */
  disksOf?: string;
  /** A script that a real machine runs on its own root, before systemd. */
  beforeInit?: string;
}

export interface Machine {
  name: string;
  address: string;
  /** What cloud-init and its scripts have printed. A simulated machine runs none. */
  readConsole?: () => Promise<string>;
  /** Cuts the power, and removes all trace of the machine but its Node. */
  destroy(): Promise<void>;
}

export interface Hypervisor {
  /** Resolves when the machine is on, not when it has joined. */
  boot(spec: MachineSpec): Promise<Machine>;
}
