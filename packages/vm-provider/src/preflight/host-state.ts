import { formatToleration, KVM, SCHEDULABLE_LABEL } from "@nodeyard/types";
import { type Host, untoleratedTaint, type Wishes } from "./hosts.ts";
import type { Inspection } from "./inspection.ts";
import { virtualizationDevicesOf } from "./launcher.ts";

const WITNESS_LABEL = "node-role.harvesterhci.io/witness";

/** Whether a host takes pods, and whether it can run VMs. */
export function checkHostState({ rules, instance }: Inspection, needsKvm: boolean): void {
  const devices = Object.keys(virtualizationDevicesOf(instance, needsKvm));
  rules.push(
    { reason: "HostUnschedulable", faultOf: (host) => refusalOf(host, instance) },
    { reason: "NoVirtualization", faultOf: (host) => lackOfVirtualization(host, devices) },
  );
  if (!instance.domain?.cpu?.dedicatedCpuPlacement) return;
  const fault = "it cannot pin CPUs. Enable its CPU manager, or drop dedicatedCpuPlacement.";
  const isPinning = ({ labels }: Host): boolean => (labels.cpumanager ?? labels["kubevirt.io/cpumanager"]) === "true";
  rules.push({ reason: "InsufficientResources", faultOf: (host) => (isPinning(host) ? undefined : fault) });
}

export function refusalOf(host: Host, wishes: Wishes): string | undefined {
  if (Object.hasOwn(host.labels, WITNESS_LABEL)) return "it is a witness, which runs no VMs. Select another host.";
  if (host.isInMaintenance || host.maintenanceRequest)
    return "it is in maintenance mode. End that, or select another host.";
  if (host.isCordoned) return "it is cordoned. Uncordon it.";
  if (!host.isReady) return "it is not Ready. Bring it back, or select another host.";
  const taint = untoleratedTaint(host, wishes);
  return taint && `it has the taint ${formatToleration(taint)}. Add that to tolerations, or remove it.`;
}

function lackOfVirtualization({ labels, allocatable, taints }: Host, devices: string[]): string | undefined {
  const state = labels[SCHEDULABLE_LABEL];
  if (state === undefined) {
    const mend = taints.length > 0 ? "Let virt-handler tolerate its taints." : "See KubeVirt's workload placement.";
    return `virt-handler does not run on it. ${mend}`;
  }
  const missing = devices.find((name) => !allocatable[name]);
  if (missing === KVM) return "it has no KVM. Enable virtualisation in its firmware.";
  if (missing) return `it offers no ${missing}. Load that kernel module on it, or see the log of its virt-handler.`;
  return state === "true" ? undefined : `it has ${SCHEDULABLE_LABEL}=${state}. See the log of its virt-handler.`;
}
