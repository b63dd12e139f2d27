// The resources of a launcher pod's containers. It follows KubeVirt's renderer, and is tested against recorded pods.
import {
  formatQuantity,
  getAmount,
  type InstanceSpec,
  type KubeVirtConfiguration,
  KVM,
  ONE,
  parseQuantity,
  type ResourceList,
  sumResources,
  TUN,
  VHOST_NET,
} from "@nodeyard/types";

export interface LauncherContext {
  configuration: KubeVirtConfiguration;
  /** The keys of the namespace's ResourceQuotas. */
  quotaKeys: string[];
}

type Resources = Record<"requests" | "limits", Record<string, string>>;

/** virt-launcher-monitor, virt-launcher, virtlogd, virtqemud, QEMU, its IO thread and the video memory. */
const PROCESSES = ["25Mi", "100Mi", "25Mi", "40Mi", "30Mi", "8Mi", "32Mi"];
const KILO = parseQuantity("1k");

const toKilobytes = (amount: bigint): bigint => (amount + KILO - 1n) / KILO;
const floorToBytes = (amount: bigint): bigint => amount - (amount % ONE);

function countVcpus({ domain }: InstanceSpec): number {
  return (domain?.cpu?.sockets ?? 1) * (domain?.cpu?.cores ?? 1) * (domain?.cpu?.threads ?? 1);
}

function listDevices({ domain }: InstanceSpec): ResourceList[] {
  const { gpus = [], hostDevices = [] } = domain?.devices ?? {};
  return [...gpus, ...hostDevices].map(({ deviceName }) => ({ [deviceName]: 1 }));
}

function isGuaranteed({ domain }: InstanceSpec): boolean {
  const { requests = {}, limits = {} } = domain?.resources ?? {};
  const isAtLimit = (name: string): boolean => name in limits && getAmount(requests, name) === getAmount(limits, name);
  return isAtLimit("cpu") && (isAtLimit("memory") || ("memory" in limits && !("memory" in requests)));
}

function computeOverhead(spec: InstanceSpec, ratio: number): bigint {
  const parts = [...PROCESSES, ...Array<string>(countVcpus(spec)).fill("8Mi")];
  if (listDevices(spec).length > 0) parts.push("1Gi");
  if (spec.architecture === "arm64") parts.push("128Mi");
  if (isGuaranteed(spec)) parts.push("100Mi");
  const pageTables = floorToBytes(
    (toKilobytes(getAmount(spec.domain?.resources?.requests ?? {}, "memory")) * KILO) / 512n,
  );
  const sum = parts.reduce((total, part) => total + parseQuantity(part), pageTables);
  return sum + BigInt(Math.trunc(Number(toKilobytes(sum)) * (ratio - 1))) * KILO;
}

function computeResources(spec: InstanceSpec, { configuration, quotaKeys }: LauncherContext): Resources {
  const { cpuAllocationRatio = 10, memoryOvercommit = 100, useEmulation } = configuration.developerConfiguration ?? {};
  const { requests: vmRequests = {}, limits: vmLimits = {} } = spec.domain?.resources ?? {};
  const overhead = {
    memory: formatQuantity(computeOverhead(spec, Number(configuration.additionalGuestMemoryOverheadRatio ?? 1))),
  };
  const share = floorToBytes((parseQuantity(spec.domain?.memory?.guest ?? 0) * 100n) / BigInt(memoryOvercommit));
  const guest = {
    cpu: `${Math.ceil((countVcpus(spec) * 1000) / cpuAllocationRatio)}m`,
    memory: vmLimits.memory ?? formatQuantity(share),
    ...vmRequests,
  };
  const devices = sumResources([{ [TUN]: 1 }, useEmulation ? {} : { [KVM]: 1, [VHOST_NET]: 1 }, ...listDevices(spec)]);
  const requests = sumResources([guest, overhead, { "ephemeral-storage": "50M" }, devices]);

  const automatic = {
    ...(quotaKeys.includes("limits.cpu") && { cpu: String(countVcpus(spec)) }),
    ...(quotaKeys.includes("limits.memory") && { memory: formatQuantity(getAmount(requests, "memory") * 2n) }),
  };
  return { requests, limits: { ...automatic, ...sumResources([vmLimits, vmLimits.memory ? overhead : {}, devices]) } };
}

export function hasConsoleLog({ domain }: InstanceSpec, { configuration }: LauncherContext): boolean {
  if (domain?.devices?.autoattachSerialConsole === false) return false;
  return domain?.devices?.logSerialConsole ?? !configuration.virtualMachineOptions?.disableSerialConsoleLog;
}

function computeConsoleLogResources(spec: InstanceSpec): Resources {
  const limits = { cpu: "15m", memory: "60M" };
  return { requests: isGuaranteed(spec) ? limits : { cpu: "5m", memory: "35M" }, limits };
}

/** One container stands for both, because a real kubelet takes seconds to start anything within the sidecar's CPU limit. */
export function computeLauncherResources(spec: InstanceSpec, context: LauncherContext): Resources {
  const [compute, sidecar] = [computeResources(spec, context), computeConsoleLogResources(spec)];
  if (!hasConsoleLog(spec, context)) return compute;
  const shared = Object.entries(sidecar.limits).filter(([name]) => name in compute.limits);
  return {
    requests: sumResources([compute.requests, sidecar.requests]),
    limits: sumResources([compute.limits, Object.fromEntries(shared)]),
  };
}
