import { findUntoleratedTaint, formatToleration, KVM, SCHEDULABLE_LABEL } from "@nodeyard/types";
import type { CheckContext } from "./check-context.ts";
import type { Host, SchedulingConstraints } from "./hosts.ts";
import { getVirtualizationDevices } from "./launcher.ts";

const WITNESS_LABEL = "node-role.harvesterhci.io/witness";

/** Adds the filters for whether a host accepts pods, and whether it can run VMs. */
export function checkHostState({ hostFilters, instance }: CheckContext, needsKvm: boolean): void {
  const devices = Object.keys(getVirtualizationDevices(instance, needsKvm));
  hostFilters.push(
    { reason: "HostUnschedulable", findProblem: (host) => explainUnschedulableHost(host, instance) },
    { reason: "NoVirtualization", findProblem: (host) => explainMissingVirtualization(host, devices) },
  );
  if (!instance.domain?.cpu?.dedicatedCpuPlacement) return;
  const problem = "it cannot pin CPUs. Enable its CPU manager, or drop dedicatedCpuPlacement.";
  const canPinCpus = ({ labels }: Host): boolean => (labels.cpumanager ?? labels["kubevirt.io/cpumanager"]) === "true";
  hostFilters.push({
    reason: "InsufficientResources",
    findProblem: (host) => (canPinCpus(host) ? undefined : problem),
  });
}

export function explainUnschedulableHost(host: Host, constraints: SchedulingConstraints): string | undefined {
  if (Object.hasOwn(host.labels, WITNESS_LABEL)) return "it is a witness, which runs no VMs. Select another host.";
  if (host.isInMaintenance || host.maintenanceRequest)
    return "it is in maintenance mode. End that, or select another host.";
  if (host.isCordoned) return "it is cordoned. Uncordon it.";
  if (!host.isReady) return "it is not Ready. Bring it back, or select another host.";
  const taint = findUntoleratedTaint(host.taints, constraints.tolerations);
  return taint && `it has the taint ${formatToleration(taint)}. Add that to tolerations, or remove it.`;
}

function explainMissingVirtualization({ labels, allocatable, taints }: Host, devices: string[]): string | undefined {
  const state = labels[SCHEDULABLE_LABEL];
  if (state === undefined) {
    const fix = taints.length > 0 ? "Let virt-handler tolerate its taints." : "See KubeVirt's workload placement.";
    return `virt-handler does not run on it. ${fix}`;
  }
  const missing = devices.find((name) => !allocatable[name]);
  if (missing === KVM) return "it has no KVM. Enable virtualisation in its firmware.";
  if (missing) return `it offers no ${missing}. Load that kernel module on it, or see the log of its virt-handler.`;
  return state === "true" ? undefined : `it has ${SCHEDULABLE_LABEL}=${state}. See the log of its virt-handler.`;
}
