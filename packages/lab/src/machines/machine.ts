import type { ResourceList } from "@nodeyard/types";

export interface MachineSpec {
  name: string;
  /** What its node will report: `cpu`, `memory`, and any devices. */
  resources: ResourceList;
  /** cloud-init data. */
  userdata: string;
  /** A real machine then starts with no container runtime, CNI plugins, kubelet or kubeadm. */
  isStock?: boolean;
}

export interface Machine {
  name: string;
  address: string;
  /** Cuts the power, and removes all trace of the machine but its Node. */
  destroy(): Promise<void>;
}

export interface Hypervisor {
  /** Resolves when the machine is on, not when it has joined. */
  boot(spec: MachineSpec): Promise<Machine>;
}
