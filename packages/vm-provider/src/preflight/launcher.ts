// What a VM's launcher pod will request, by the rules of KubeVirt 1.9.
import {
  getGuestSize,
  getPassthroughDevices,
  HarvesterSettings,
  type InstanceSpec,
  type KubeVirtConfiguration,
  KVM,
  TUN,
  VHOST_NET,
} from "@nodeyard/types";
import type { ClusterReader } from "../cluster/reader.ts";
import { add, type Amounts, MIB, toAmounts, toBytes } from "./amounts.ts";
import { computeMemoryOverhead } from "./overhead.ts";

/** How a cluster turns a guest's size into requests. */
export interface Sizing {
  /** In percent: 1000 means that a host takes ten vCPUs for each of its CPUs. */
  overcommit: { cpu: number; memory: number };
  overheadRatio: number;
  /** Harvester overwrites a VM's own requests. */
  overridesRequests: boolean;
  configuration?: KubeVirtConfiguration;
}

export interface LauncherResources {
  requests: Amounts;
  /** CPU and memory. For a VM without limits, those that KubeVirt sets under a quota on limits. */
  limits: Amounts;
}

const EPHEMERAL_STORAGE = 50e6;
const AUTOMATIC_MEMORY_LIMIT_RATIO = 2;
const CONSOLE_LOG = { requests: { cpu: 5, memory: 35e6 }, limits: { cpu: 15, memory: 60e6 } };

export function getKubeVirtSizing(configuration: KubeVirtConfiguration): Sizing {
  const { cpuAllocationRatio, memoryOvercommit } = configuration.developerConfiguration ?? {};
  const overcommit = { cpu: (cpuAllocationRatio || 10) * 100, memory: memoryOvercommit || 100 };
  const overheadRatio = Number(configuration.additionalGuestMemoryOverheadRatio) || 1;
  return { overcommit, overheadRatio, overridesRequests: false, configuration };
}

/** A Setting that is missing or empty means its default. */
export async function readHarvesterSizing(
  reader: ClusterReader,
  configuration?: KubeVirtConfiguration,
): Promise<Sizing | undefined> {
  const [overcommit, ratio] = await Promise.all(
    ["overcommit-config", "additional-guest-memory-overhead-ratio"].map(async (name) => {
      // One by one, so that the credentials need no access to the Settings that hold secrets.
      const lister = await reader.read(HarvesterSettings, { fieldSelector: `metadata.name=${name}` });
      return lister && (lister.get(name)?.value || lister.get(name)?.default || "");
    }),
  );
  if (overcommit === undefined || ratio === undefined) return undefined;
  const { cpu, memory } = JSON.parse(overcommit || "{}") as Partial<Sizing["overcommit"]>;
  const overheadRatio = Number(ratio || 1.5) || 1;
  return {
    overcommit: { cpu: cpu || 1000, memory: memory || 150 },
    overheadRatio,
    overridesRequests: true,
    configuration,
  };
}

/** Without a sizing, CPU and memory are unknown and left out. */
export function computeLauncherRequests(
  instance: InstanceSpec,
  sizing: Sizing | undefined,
  needsKvm: boolean,
): Amounts {
  const requests = add({ pods: 1 }, getVirtualizationDevices(instance, needsKvm));
  for (const { deviceName } of getPassthroughDevices(instance.domain)) add(requests, { [deviceName]: 1 });
  return sizing ? add(requests, computeLauncherResources(instance, sizing).requests) : requests;
}

/** The virt-handler devices that the pod requests. */
export function getVirtualizationDevices({ domain = {} }: InstanceSpec, needsKvm: boolean): Amounts {
  const { devices, launchSecurity } = domain;
  const hasVirtio = devices?.interfaces?.some(({ model }) => !model || model === "virtio");
  const needed = {
    [KVM]: needsKvm,
    [TUN]: true,
    [VHOST_NET]: needsKvm && hasVirtio,
    "devices.kubevirt.io/vhost-vsock": devices?.autoattachVSOCK,
    "devices.kubevirt.io/sev": launchSecurity?.sev ?? launchSecurity?.snp,
    "devices.kubevirt.io/tdx": launchSecurity?.tdx,
  };
  return Object.fromEntries(Object.entries(needed).flatMap(([name, isNeeded]) => (isNeeded ? [[name, 1]] : [])));
}

/** The requests and limits, without devices. */
export function computeLauncherResources(instance: InstanceSpec, sizing: Sizing): LauncherResources {
  const { domain = {} } = instance;
  const own = getInstanceResources(instance, sizing);
  const isGuaranteed =
    !!domain.cpu?.dedicatedCpuPlacement ||
    ["cpu", "memory"].every(
      (name) => own.limits[name] && own.limits[name] === (own.requests[name] ?? own.limits[name]),
    );
  const overhead = computeMemoryOverhead(instance, {
    memoryRequest: own.requests.memory ?? 0,
    isGuaranteed,
    ratio: sizing.overheadRatio,
    bindings: sizing.configuration?.network?.binding,
  });

  const guest = toBytes(getGuestSize(domain).memory);
  const memory = own.requests.memory ?? own.limits.memory ?? Math.floor((guest * 100) / sizing.overcommit.memory);
  const pageSize = domain.memory?.hugepages?.pageSize;
  const hugePages = pageSize ? Math.min(memory, guest) : 0;
  const isOverheadFree = domain.resources?.overcommitGuestOverhead && !pageSize;
  const request = memory - hugePages + (isOverheadFree ? 0 : overhead);
  const ownLimit = domain.cpu?.dedicatedCpuPlacement ? memory : own.limits.memory;
  const limit = ownLimit ? ownLimit - hugePages + overhead : request * AUTOMATIC_MEMORY_LIMIT_RATIO;

  const cpu = computeCpu(instance, own, sizing);
  const requests = add(
    { ...own.requests, cpu: cpu.request, memory: request },
    { "ephemeral-storage": EPHEMERAL_STORAGE },
  );
  if (pageSize) requests[`hugepages-${pageSize}`] = hugePages;
  const sidecar = getConsoleLogResources(instance, sizing.configuration);
  return {
    requests: add(requests, isGuaranteed ? sidecar.limits : sidecar.requests),
    limits: add({ cpu: cpu.limit, memory: limit }, sidecar.limits),
  };
}

/** The instance's own requests and limits, once the webhooks have seen it. */
function getInstanceResources({ domain = {} }: InstanceSpec, sizing: Sizing): LauncherResources {
  const { overcommit, overridesRequests, configuration } = sizing;
  if (!overridesRequests) {
    const limits = toAmounts(domain.resources?.limits);
    const { cpu: clusterCpuRequest = 100 } = toAmounts({ cpu: configuration?.cpuRequest ?? "100m" });
    // KubeVirt takes its default of 100m to mean that none is set.
    const cpu = limits.cpu ?? (clusterCpuRequest === 100 ? undefined : clusterCpuRequest);
    return { requests: { ...(cpu && { cpu }), ...toAmounts(domain.resources?.requests) }, limits };
  }
  const size = getGuestSize(domain);
  const limits = { cpu: size.cpu * 1000, memory: toBytes(size.memory) };
  if (domain.cpu?.dedicatedCpuPlacement) return { requests: limits, limits };
  const shared = Math.floor((limits.memory * 100) / overcommit.memory / MIB) * MIB;
  // A device can reach all of the guest's memory, which Harvester therefore does not overcommit.
  const memory = getPassthroughDevices(domain).length > 0 ? limits.memory : shared;
  return { requests: { cpu: Math.floor((limits.cpu * 100) / overcommit.cpu), memory }, limits };
}

function computeCpu(
  { domain = {} }: InstanceSpec,
  own: LauncherResources,
  { overcommit }: Sizing,
): { request: number; limit: number } {
  const threads = 1000 * (getGuestSize(domain).cpu + (domain.ioThreads?.supplementalPoolThreadCount ?? 0));
  if (domain.cpu?.dedicatedCpuPlacement) {
    const pinned = threads + (domain.cpu.isolateEmulatorThread ? 1000 : 0);
    return { request: pinned, limit: pinned };
  }
  return { request: own.requests.cpu ?? Math.ceil((threads * 100) / overcommit.cpu), limit: own.limits.cpu ?? threads };
}

/** The sidecar that streams the serial console. */
function getConsoleLogResources(
  { domain }: InstanceSpec,
  configuration: KubeVirtConfiguration = {},
): LauncherResources {
  const isDefault = !configuration.virtualMachineOptions?.disableSerialConsoleLog;
  const { autoattachSerialConsole = true, logSerialConsole = isDefault } = domain?.devices ?? {};
  if (!autoattachSerialConsole || !logSerialConsole) return { requests: {}, limits: {} };
  const configured = configuration.supportContainerResources?.find(
    ({ type }) => type === "guest-console-log",
  )?.resources;
  return {
    requests: { ...CONSOLE_LOG.requests, ...toAmounts(configured?.requests) },
    limits: { ...CONSOLE_LOG.limits, ...toAmounts(configured?.limits) },
  };
}
