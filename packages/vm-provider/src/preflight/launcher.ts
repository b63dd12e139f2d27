// What a VM's launcher pod will ask for, by the rules of KubeVirt 1.9.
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
import type { Survey } from "../site/survey.ts";
import { add, type Amounts, amountsOf, bytesOf, MIB } from "./amounts.ts";
import { memoryOverheadOf } from "./overhead.ts";

/** How a cluster turns a guest's size into requests. */
export interface Sizing {
  /** In percent: 1000 means that a host takes ten vCPUs for each of its CPUs. */
  overcommit: { cpu: number; memory: number };
  overheadRatio: number;
  /** Harvester overwrites a VM's own requests. */
  isImposed: boolean;
  configuration?: KubeVirtConfiguration;
}

export interface LauncherResources {
  requests: Amounts;
  /** Of CPU and memory. Where the VM has none, those that KubeVirt sets under a quota on limits. */
  limits: Amounts;
}

const EPHEMERAL_STORAGE = 50e6;
const AUTOMATIC_MEMORY_LIMIT_RATIO = 2;
const CONSOLE_LOG = { requests: { cpu: 5, memory: 35e6 }, limits: { cpu: 15, memory: 60e6 } };

export function kubeVirtSizing(configuration: KubeVirtConfiguration): Sizing {
  const { cpuAllocationRatio, memoryOvercommit } = configuration.developerConfiguration ?? {};
  const overcommit = { cpu: (cpuAllocationRatio || 10) * 100, memory: memoryOvercommit || 100 };
  const overheadRatio = Number(configuration.additionalGuestMemoryOverheadRatio) || 1;
  return { overcommit, overheadRatio, isImposed: false, configuration };
}

/** A Setting that is missing or empty means its default. */
export async function harvesterSizing(
  survey: Survey,
  configuration?: KubeVirtConfiguration,
): Promise<Sizing | undefined> {
  const [overcommit, ratio] = await Promise.all(
    ["overcommit-config", "additional-guest-memory-overhead-ratio"].map(async (name) => {
      // One by one, so that the credentials need no right to the Settings that hold secrets.
      const shelf = await survey.read(HarvesterSettings, { fieldSelector: `metadata.name=${name}` });
      return shelf && (shelf.get(name)?.value || shelf.get(name)?.default || "");
    }),
  );
  if (overcommit === undefined || ratio === undefined) return undefined;
  const { cpu, memory } = JSON.parse(overcommit || "{}") as Partial<Sizing["overcommit"]>;
  const overheadRatio = Number(ratio || 1.5) || 1;
  return { overcommit: { cpu: cpu || 1000, memory: memory || 150 }, overheadRatio, isImposed: true, configuration };
}

/** Without a sizing, CPU and memory are unknown and left out. */
export function launcherRequests(instance: InstanceSpec, sizing: Sizing | undefined, needsKvm: boolean): Amounts {
  const requests = add({ pods: 1 }, virtualizationDevicesOf(instance, needsKvm));
  for (const { deviceName } of getPassthroughDevices(instance.domain)) add(requests, { [deviceName]: 1 });
  return sizing ? add(requests, launcherResources(instance, sizing).requests) : requests;
}

/** What the pod needs of the devices that virt-handler offers. */
export function virtualizationDevicesOf({ domain = {} }: InstanceSpec, needsKvm: boolean): Amounts {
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

/** All but the devices. */
export function launcherResources(instance: InstanceSpec, sizing: Sizing): LauncherResources {
  const { domain = {} } = instance;
  const own = ownResources(instance, sizing);
  const isGuaranteed =
    !!domain.cpu?.dedicatedCpuPlacement ||
    ["cpu", "memory"].every(
      (name) => own.limits[name] && own.limits[name] === (own.requests[name] ?? own.limits[name]),
    );
  const overhead = memoryOverheadOf(instance, {
    memoryRequest: own.requests.memory ?? 0,
    isGuaranteed,
    ratio: sizing.overheadRatio,
    bindings: sizing.configuration?.network?.binding,
  });

  const guest = bytesOf(getGuestSize(domain).memory);
  const memory = own.requests.memory ?? own.limits.memory ?? Math.floor((guest * 100) / sizing.overcommit.memory);
  const pageSize = domain.memory?.hugepages?.pageSize;
  const hugePages = pageSize ? Math.min(memory, guest) : 0;
  const isOverheadFree = domain.resources?.overcommitGuestOverhead && !pageSize;
  const request = memory - hugePages + (isOverheadFree ? 0 : overhead);
  const ownLimit = domain.cpu?.dedicatedCpuPlacement ? memory : own.limits.memory;
  const limit = ownLimit ? ownLimit - hugePages + overhead : request * AUTOMATIC_MEMORY_LIMIT_RATIO;

  const cpu = cpuOf(instance, own, sizing);
  const requests = add(
    { ...own.requests, cpu: cpu.request, memory: request },
    { "ephemeral-storage": EPHEMERAL_STORAGE },
  );
  if (pageSize) requests[`hugepages-${pageSize}`] = hugePages;
  const sidecar = consoleLogOf(instance, sizing.configuration);
  return {
    requests: add(requests, isGuaranteed ? sidecar.limits : sidecar.requests),
    limits: add({ cpu: cpu.limit, memory: limit }, sidecar.limits),
  };
}

/** The instance's own requests and limits, once the webhooks have seen it. */
function ownResources({ domain = {} }: InstanceSpec, sizing: Sizing): LauncherResources {
  const { overcommit, isImposed, configuration } = sizing;
  if (!isImposed) {
    const limits = amountsOf(domain.resources?.limits);
    const { cpu: ofCluster = 100 } = amountsOf({ cpu: configuration?.cpuRequest ?? "100m" });
    // KubeVirt takes its default of 100m to mean that none is set.
    const cpu = limits.cpu ?? (ofCluster === 100 ? undefined : ofCluster);
    return { requests: { ...(cpu && { cpu }), ...amountsOf(domain.resources?.requests) }, limits };
  }
  const size = getGuestSize(domain);
  const limits = { cpu: size.cpu * 1000, memory: bytesOf(size.memory) };
  if (domain.cpu?.dedicatedCpuPlacement) return { requests: limits, limits };
  const shared = Math.floor((limits.memory * 100) / overcommit.memory / MIB) * MIB;
  // A device can reach all of the guest's memory, which Harvester therefore does not overcommit.
  const memory = getPassthroughDevices(domain).length > 0 ? limits.memory : shared;
  return { requests: { cpu: Math.floor((limits.cpu * 100) / overcommit.cpu), memory }, limits };
}

function cpuOf(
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
function consoleLogOf({ domain }: InstanceSpec, configuration: KubeVirtConfiguration = {}): LauncherResources {
  const isDefault = !configuration.virtualMachineOptions?.disableSerialConsoleLog;
  const { autoattachSerialConsole = true, logSerialConsole = isDefault } = domain?.devices ?? {};
  if (!autoattachSerialConsole || !logSerialConsole) return { requests: {}, limits: {} };
  const set = configuration.supportContainerResources?.find(({ type }) => type === "guest-console-log")?.resources;
  return {
    requests: { ...CONSOLE_LOG.requests, ...amountsOf(set?.requests) },
    limits: { ...CONSOLE_LOG.limits, ...amountsOf(set?.limits) },
  };
}
