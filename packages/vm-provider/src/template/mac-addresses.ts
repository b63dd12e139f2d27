import { createHash } from "node:crypto";
import { hasEphemeralRoot } from "@nodeyard/auto-nodes/node-types";
import type { Machine } from "@nodeyard/provider";
import type { VirtualMachine } from "@nodeyard/types";

/**
 * KubeVirt passes an interface's MAC address to Multus, but not to the pod network's CNI. These pass it to Calico,
 * Cilium and Kube-OVN.
 */
const POD_MAC_ANNOTATIONS = [
  "cni.projectcalico.org/hwAddr",
  "cni.cilium.io/mac-address",
  "ovn.kubernetes.io/mac_address",
];

/** cloud-init ties the guest's network to the address of its first boot, and KubeVirt picks a new one at each start. */
export function assignMacAddresses(template: VirtualMachine["spec"]["template"], machine: Machine): void {
  const { domain, networks = [] } = template.spec;
  for (const nic of domain?.devices?.interfaces ?? []) {
    const isPodBridge = !nic.masquerade && networks.some(({ name, pod }) => pod && name === nic.name);
    // Some CNIs deliver only to the address that they chose. A fixed one is not worth that risk if the disk is
    // ephemeral.
    if (isPodBridge && hasEphemeralRoot(template.spec)) continue;
    const address = (nic.macAddress ||= deriveMacAddress(machine, nic.name));
    if (!isPodBridge) continue;
    const metadata = (template.metadata ??= {});
    for (const key of POD_MAC_ANNOTATIONS) (metadata.annotations ??= {})[key] = address;
  }
}

/** Unicast and locally administered. */
function deriveMacAddress({ claim }: Machine, interfaceName: string): string {
  const digest = createHash("sha256").update(`${claim.metadata.uid}/${interfaceName}`).digest();
  return [0x02, ...digest.subarray(0, 5)].map((byte) => byte.toString(16).padStart(2, "0")).join(":");
}
