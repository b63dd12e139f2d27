import {
  type Condition,
  findCondition,
  formatTimestamp,
  getPassthroughDevices,
  type InstanceSpec,
  type PersistentVolumeClaim,
  type Pod,
  type VirtualMachine,
  type VirtualMachineInstance,
} from "@nodeyard/types";

export type InstanceStatus = NonNullable<VirtualMachineInstance["status"]>;
type VmStatus = NonNullable<VirtualMachine["status"]>;

const buildNotReady = (reason: string, message: string): Condition => ({
  type: "Ready",
  status: "False",
  reason,
  message,
});
const NO_INSTANCE = buildNotReady("VMINotExists", "VMI does not exist");
const NO_POD = buildNotReady("PodNotExists", "virt-launcher pod has not yet been scheduled");
const NO_GUEST = buildNotReady("GuestNotRunning", "Guest VM is not reported as running");

/** A condition keeps its time for as long as its status and reason stay. */
export function withTransitionTimes<S extends { conditions?: Condition[] }>(before: { status?: S }, status: S): S {
  const conditions = status.conditions?.map((condition) => {
    const old = findCondition<Condition>(before, condition.type);
    const isSame = old?.status === condition.status && old.reason === condition.reason;
    return { ...condition, lastTransitionTime: (isSame && old.lastTransitionTime) || formatTimestamp(new Date()) };
  });
  return { ...status, conditions };
}

export function isMigratable({ domain, networks = [] }: InstanceSpec, claims: PersistentVolumeClaim[]): boolean {
  const isBridged = (name: string): boolean => !!domain?.devices?.interfaces?.find((nic) => nic.name === name)?.bridge;
  const areShared = claims.every(({ spec }) => spec?.accessModes?.includes("ReadWriteMany"));
  return (
    areShared && getPassthroughDevices(domain).length === 0 && !networks.some(({ name, pod }) => pod && isBridged(name))
  );
}

export function buildMissingClaimStatus(key: string): InstanceStatus {
  const message = `PVC ${key} does not exist, waiting for it to appear`;
  const { conditions = [], ...rest } = buildRefusedStatus("FailedPvcNotFound", message);
  return {
    ...rest,
    conditions: [...conditions, { type: "PodScheduled", status: "False", reason: "Unschedulable", message }],
  };
}

export function buildRefusedStatus(reason: string, message: string): InstanceStatus {
  return { phase: "Pending", conditions: [NO_POD, { type: "Synchronized", status: "False", reason, message }] };
}

/** Like KubeVirt, it copies the scheduler's first message and never refreshes it. */
export function buildSchedulingStatus(instance: VirtualMachineInstance, launcher: Pod): InstanceStatus {
  const first = instance.status?.phase === "Scheduling" ? findCondition(instance, "PodScheduled") : undefined;
  const { status, reason, message } = first ?? findCondition(launcher, "PodScheduled") ?? {};
  const isWaiting = status === "False" && !launcher.spec?.nodeName;
  const waiting: Condition[] = isWaiting ? [{ type: "PodScheduled", status, reason, message }] : [];
  return { phase: "Scheduling", conditions: [NO_GUEST, ...waiting] };
}

/** The pod runs, and QEMU does not. */
export function buildFailingStatus(nodeName: string, cause: string): InstanceStatus {
  const [reason, message] = ["Synchronizing with the Domain failed.", `server error. command SyncVMI failed: ${cause}`];
  return {
    phase: "Scheduled",
    nodeName,
    conditions: [NO_GUEST, { type: "Synchronized", status: "False", reason, message }],
  };
}

/** As the guest agent does, it reports a device of the guest's CNI, and first. */
export function buildRunningStatus(
  { spec }: VirtualMachineInstance,
  { nodeName, address, canMigrate }: { nodeName: string; address?: string; canMigrate: boolean },
): InstanceStatus {
  const conditions: Condition[] = [
    { type: "Ready", status: "True" },
    { type: "LiveMigratable", status: canMigrate ? "True" : "False" },
  ];
  const addresses = address && { ipAddress: address, ipAddresses: [address, "fe80::1"] };
  const nic = { name: spec.networks?.[0]?.name ?? "default", ...addresses };
  return { phase: "Running", nodeName, interfaces: [{ ipAddress: "192.0.2.1" }, nic], conditions };
}

export function withEvictionCondition(status: InstanceStatus): InstanceStatus {
  const type = "EvictionRequested";
  const others = status.conditions?.filter((condition) => condition.type !== type) ?? [];
  const own: Condition = { type, status: "True", reason: type, message: "VMI is marked for eviction" };
  return { ...status, conditions: status.evacuationNodeName ? [...others, own] : others };
}

export function buildVmStatus(instance: VirtualMachineInstance): VmStatus {
  const { phase, conditions } = instance.status ?? {};
  const states = {
    Running: phase === "Running",
    ErrorPvcNotFound: findCondition(instance, "Synchronized")?.reason === "FailedPvcNotFound",
    ErrorUnschedulable: findCondition(instance, "PodScheduled"),
  };
  const printableStatus = Object.entries(states).find(([, holds]) => holds)?.[0] ?? "Starting";
  return { created: true, ready: phase === "Running" || undefined, printableStatus, conditions };
}

export function buildStatusWithoutInstance(printableStatus: string, failure?: string): VmStatus {
  const failed: Condition[] = failure
    ? [{ type: "Failure", status: "True", reason: "FailedCreate", message: failure }]
    : [];
  return { created: undefined, ready: undefined, printableStatus, conditions: [NO_INSTANCE, ...failed] };
}
