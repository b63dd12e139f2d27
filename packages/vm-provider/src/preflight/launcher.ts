// What a VM's launcher pod will ask the scheduler for. The figures are those of KubeVirt 1.7 to 1.9, and an estimate.
import {
  guestSizeOf,
  HarvesterSettings,
  type InstanceSpec,
  type KubeVirtInstall,
  KubeVirtInstalls,
  KVM,
  passedDevicesOf,
} from "@nodeyard/types";
import type { Survey } from "../site/survey.ts";
import { add, type Amounts, amountsOf, bytesOf, MIB } from "./amounts.ts";

/** How a cluster turns a guest's size into requests. */
export interface Sizing {
  /** In percent: 1000 means that a host takes ten vCPUs for each of its CPUs. */
  overcommit: { cpu: number; memory: number };
  overheadRatio: number;
  /** Harvester overwrites a VM's own requests. */
  isImposed: boolean;
}

export type Configuration = NonNullable<KubeVirtInstall["spec"]["configuration"]>;

export async function configurationOf(survey: Survey): Promise<Configuration | undefined> {
  const installs = await survey.read(KubeVirtInstalls);
  return installs && (installs.list()[0]?.spec.configuration ?? {});
}

export function kubeVirtSizing({ developerConfiguration, additionalGuestMemoryOverheadRatio }: Configuration): Sizing {
  const { cpuAllocationRatio, memoryOvercommit } = developerConfiguration ?? {};
  const overcommit = { cpu: (cpuAllocationRatio || 10) * 100, memory: memoryOvercommit || 100 };
  return { overcommit, overheadRatio: Number(additionalGuestMemoryOverheadRatio) || 1, isImposed: false };
}

/** A Setting that is missing or empty means its default. */
export async function harvesterSizing(survey: Survey): Promise<Sizing | undefined> {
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
  return { overcommit: { cpu: cpu || 1000, memory: memory || 150 }, overheadRatio, isImposed: true };
}

/** Without a sizing, CPU and memory are unknown and left out. */
export function launcherRequests(instance: InstanceSpec, sizing: Sizing | undefined, needsKvm: boolean): Amounts {
  const { domain = {} } = instance;
  const requests: Amounts = { pods: 1, ...(needsKvm && { [KVM]: 1 }) };
  for (const { deviceName } of passedDevicesOf(domain)) add(requests, { [deviceName]: 1 });
  if (!sizing) return requests;

  const { cpu, memory } = guestRequests(instance, sizing);
  const overhead = domain.resources?.overcommitGuestOverhead ? 0 : overheadOf(instance, memory) * sizing.overheadRatio;
  const pageSize = domain.memory?.hugepages?.pageSize;
  add(requests, { [pageSize ? `hugepages-${pageSize}` : "memory"]: memory });
  return add(requests, { cpu, memory: Math.ceil(overhead) });
}

function guestRequests(
  { domain = {} }: InstanceSpec,
  { overcommit, isImposed }: Sizing,
): { cpu: number; memory: number } {
  const size = guestSizeOf(domain);
  const whole = { cpu: size.cpu * 1000, memory: bytesOf(size.memory) };
  if (domain.cpu?.dedicatedCpuPlacement) return whole;
  const cpu = Math.floor((whole.cpu * 100) / overcommit.cpu);
  const memory = Math.floor((whole.memory * 100) / overcommit.memory / MIB) * MIB;
  // A device can reach all of the guest's memory, which Harvester therefore does not overcommit.
  if (isImposed) return { cpu, memory: passedDevicesOf(domain).length > 0 ? whole.memory : memory };
  const [asked, limits] = [amountsOf(domain.resources?.requests), amountsOf(domain.resources?.limits)];
  return { cpu: asked.cpu ?? limits.cpu ?? cpu, memory: asked.memory ?? limits.memory ?? memory };
}

function overheadOf({ domain = {}, architecture }: InstanceSpec, memoryRequest: number): number {
  const { devices = {}, cpu } = domain;
  const hasVfio = passedDevicesOf(domain).length > 0 || devices.interfaces?.some(({ sriov }) => sriov);
  const mebibytes = {
    processes: 220,
    vcpus: 8 * guestSizeOf(domain).cpu,
    ioThread: 8,
    video: devices.autoattachGraphicsDevice === false ? 0 : 32,
    vfio: hasVfio ? 1024 : 0,
    firmware: architecture === "arm64" ? 128 : 0,
    tpm: devices.tpm ? 53 : 0,
    pinning: cpu?.dedicatedCpuPlacement ? 100 : 0,
  };
  const pageTables = memoryRequest / 512;
  return pageTables + MIB * Object.values(mebibytes).reduce((sum, part) => sum + part);
}
