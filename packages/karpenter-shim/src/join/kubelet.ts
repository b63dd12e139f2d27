// The kubelet's settings, which every join method passes on in its own format.
import { NodeyardLabel, type Taint, UNREGISTERED_TAINT } from "@nodeyard/types";
import type { JoinOptions, MachineFile } from "./plan.ts";

export const KUBELET_CONFIG_TYPE = { apiVersion: "kubelet.config.k8s.io/v1beta1", kind: "KubeletConfiguration" };

export function buildKubeletFlags({
  settings,
  nodeName,
  providerId,
  instanceType,
}: Pick<JoinOptions, "settings" | "nodeName" | "providerId" | "instanceType">): { name: string; value: string }[] {
  const reserved = Object.entries(instanceType.kubeReserved).map(([name, amount]) => `${name}=${amount}`);
  const own = {
    // Either ties the Node to its claim. A kubelet adds up its --node-labels.
    ...(providerId ? { "provider-id": providerId } : { "node-labels": `${NodeyardLabel.claim}=${nodeName}` }),
    "max-pods": String(instanceType.maxPods),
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

export function getRegistrationTaints({ settings }: Pick<JoinOptions, "settings">): Taint[] {
  return [UNREGISTERED_TAINT, ...settings.joinNode.nodeRegistration.taints];
}

/** No file if kubelet.config is empty. */
export function buildKubeletConfigFile({ settings }: JoinOptions, path: string): MachineFile[] {
  const config = { ...KUBELET_CONFIG_TYPE, ...settings.kubelet };
  return Object.keys(settings.kubelet).length > 0 ? [{ path, content: `${JSON.stringify(config)}\n` }] : [];
}
