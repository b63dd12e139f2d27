import {
  type Condition,
  conditionOf,
  type InstanceSpec,
  passedDevicesOf,
  type Pod,
  type VirtualMachine,
  type VirtualMachineInstance,
} from "@nodeyard/types";

type InstanceStatus = NonNullable<VirtualMachineInstance["status"]>;

function isMigratable({ domain, networks = [] }: InstanceSpec): boolean {
  const isBridged = (name: string): boolean => !!domain?.devices?.interfaces?.find((nic) => nic.name === name)?.bridge;
  return passedDevicesOf(domain).length === 0 && !networks.some(({ name, pod }) => pod && isBridged(name));
}

/** Like KubeVirt, it copies the scheduler's first complaint and never refreshes it. */
export function schedulingStatus(instance: VirtualMachineInstance, launcher: Pod): InstanceStatus {
  const { status, reason, message } =
    conditionOf(instance, "PodScheduled") ?? conditionOf(launcher, "PodScheduled") ?? {};
  const isWaiting = status === "False" && !launcher.spec?.nodeName;
  return { phase: "Scheduling", conditions: isWaiting ? [{ type: "PodScheduled", status, reason, message }] : [] };
}

export function refusedStatus(reason: string, message: string): InstanceStatus {
  return { phase: "Pending", conditions: [{ type: "Synchronized", status: "False", reason, message }] };
}

/** As the guest agent does, it reports a device of the guest's CNI, and first. */
export function runningStatus(
  { spec, status }: VirtualMachineInstance,
  nodeName: string | undefined,
  address: string,
): InstanceStatus {
  const conditions: Condition[] = [
    { type: "Ready", status: "True" },
    { type: "LiveMigratable", status: isMigratable(spec) ? "True" : "False" },
  ];
  const nic = { name: spec.networks?.[0]?.name ?? "default", ipAddress: address, ipAddresses: [address, "fe80::1"] };
  return { ...status, phase: "Running", nodeName, interfaces: [{ ipAddress: "192.0.2.1" }, nic], conditions };
}

export function vmStatus(instance: VirtualMachineInstance): NonNullable<VirtualMachine["status"]> {
  const { phase, conditions, migrationState } = instance.status ?? {};
  const states = {
    Migrating: migrationState && !migrationState.completed,
    Running: phase === "Running",
    ErrorPvcNotFound: conditionOf(instance, "Synchronized")?.reason === "FailedPvcNotFound",
    ErrorUnschedulable: conditionOf(instance, "PodScheduled"),
  };
  const printableStatus = Object.entries(states).find(([, holds]) => holds)?.[0] ?? "Starting";
  return { created: true, ready: phase === "Running", printableStatus, conditions };
}
