import { type Taint, UNREGISTERED_TAINT } from "@nodeyard/types";
import type { MachineType } from "../instance-types/machine-type.ts";
import type { Settings } from "../settings.ts";
import type { JoinTarget } from "./join-check.ts";

/** One machine's join. It holds no label or taint of the tenant's: Karpenter puts those on the Node. */
export interface JoinOptions extends JoinTarget {
  settings: Pick<Settings, "join" | "joinNode" | "kubelet">;
  pool: string;
  nodeName: string;
  providerId: string;
  token: string;
  instanceType: Pick<MachineType, "name" | "maxPods" | "kubeReserved">;
}

/** For what holds the token. It outlasts a reboot, and is removed when the join has finished. */
export const JOIN_DIRECTORY = "/var/lib/nodeyard/join";

export const KUBELET_CONFIG_TYPE = { apiVersion: "kubelet.config.k8s.io/v1beta1", kind: "KubeletConfiguration" };

export interface MachineFile {
  path: string;
  content: string;
}

/** What one join method asks of a machine. The commands are lines of a POSIX shell script. */
export interface JoinPlan {
  /** Written first, and only for root to read. */
  files: MachineFile[];
  install: string[];
  join: string[];
}

export function buildKubeletFlags({
  settings,
  providerId,
  instanceType: size,
}: JoinOptions): { name: string; value: string }[] {
  const reserved = Object.entries(size.kubeReserved).map(([name, amount]) => `${name}=${amount}`);
  const own = {
    "provider-id": providerId,
    "max-pods": String(size.maxPods),
    ...(reserved.length > 0 && { "kube-reserved": reserved.join(",") }),
    // RKE2 has a key of its own for this.
    ...(settings.join.externalCloudProvider && settings.join.method !== "rke2" && { "cloud-provider": "external" }),
  };
  const given = settings.joinNode.nodeRegistration.kubeletExtraArgs;
  // Such a kubelet shows no address unless it is told to find one, and not every provider knows its machines' addresses.
  const needsAddress =
    settings.join.externalCloudProvider &&
    settings.join.method === "kubeadm" &&
    !given.some(({ name }) => name === "node-ip");
  const flags = Object.entries({ ...own, ...(needsAddress && { "node-ip": "0.0.0.0" }) });
  return [...given, ...flags.map(([name, value]) => ({ name, value }))];
}

export function getRegistrationTaints({ settings }: JoinOptions): Taint[] {
  return [UNREGISTERED_TAINT, ...settings.joinNode.nodeRegistration.taints];
}

export function buildKubeletConfigFile({ settings }: JoinOptions, path: string): MachineFile[] {
  const config = { ...KUBELET_CONFIG_TYPE, ...settings.kubelet };
  return Object.keys(settings.kubelet).length > 0 ? [{ path, content: `${JSON.stringify(config)}\n` }] : [];
}
