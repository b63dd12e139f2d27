// Drains that KubeVirt does not record on the instance, so that only the host's Node shows them.
import { isShutDownForMaintenance } from "@nodeyard/auto-nodes/node-types";
import type { VirtualMachineInstance } from "@nodeyard/types";
import { type Host, selectHosts } from "../preflight/hosts.ts";
import { type DrainBlocker, isUnmigratable } from "./evacuation.ts";

/** Undefined if the instance's host is not being drained, or if KubeVirt deals with the drain. */
export function findHostDrainBlocker(instance: VirtualMachineInstance, hosts: Host[]): DrainBlocker | undefined {
  const { metadata, spec, status } = instance;
  const host = hosts.find(({ name }) => name === status?.nodeName);
  if (!host) return undefined;
  // Harvester stops these VMs before it cordons the host.
  if (host.maintenanceRequest === "forced") {
    if (isUnmigratable(instance)) return "NotMigratable";
    const others = hosts.filter((other) => other !== host && other.isReady && !other.isCordoned);
    if (selectHosts(others, spec).length === 0) return "NoTargetHost";
  }
  if (isShutDownForMaintenance(metadata.labels) && host.maintenanceRequest) return "ShutdownLabel";
  // With External, KubeVirt records each eviction, so a host that is only cordoned keeps its VM.
  if (!host.isCordoned || spec.evictionStrategy === "External") return undefined;
  const willMigrate = spec.evictionStrategy?.startsWith("LiveMigrate") && !isUnmigratable(instance);
  return willMigrate ? undefined : "NotMigratable";
}
