// The memory that a launcher needs in addition to its guest's, by the rules of KubeVirt 1.9.
import { getGuestSize, getPassthroughDevices, type InstanceSpec, type KubeVirtConfiguration } from "@nodeyard/types";
import { MIB, toBytes } from "./amounts.ts";

export interface OverheadInputs {
  /** The VM's own request. KubeVirt counts no page tables for a request that it computes itself. */
  memoryRequest: number;
  isGuaranteed: boolean;
  ratio: number;
  bindings: NonNullable<KubeVirtConfiguration["network"]>["binding"];
}

export function computeMemoryOverhead(instance: InstanceSpec, inputs: OverheadInputs): number {
  const { memoryRequest, isGuaranteed, ratio, bindings } = inputs;
  // KubeVirt rounds up to whole kB in both places.
  const toKilobytes = (bytes: number): number => Math.ceil(bytes / 1000);
  const pageTables = Math.floor((toKilobytes(memoryRequest) * 1000) / 512);
  const reserved = toBytes(instance.domain?.memory?.reservedOverhead?.addedOverhead);
  const base = pageTables + reserved + MIB * sumFixedMebibytes(instance, isGuaranteed);
  return base + 1000 * Math.trunc(toKilobytes(base) * (ratio - 1)) + computeNetworkOverhead(instance, bindings);
}

function sumFixedMebibytes(instance: InstanceSpec, isGuaranteed: boolean): number {
  const { domain = {}, architecture, livenessProbe, readinessProbe } = instance;
  const { devices = {}, launchSecurity } = domain;
  const hasVfio = getPassthroughDevices(domain).length > 0 || devices.interfaces?.some(({ sriov }) => sriov);
  const probes = [livenessProbe, readinessProbe].filter((probe) => probe?.exec).length;
  const parts = {
    processes: 220,
    vcpus: 8 * getGuestSize(domain).cpu,
    ioThread: 8,
    video: devices.autoattachGraphicsDevice === false ? 0 : 32,
    vfio: hasVfio ? 1024 : 0,
    firmware: architecture === "arm64" ? 128 : 0,
    tpm: devices.tpm && devices.tpm.enabled !== false ? 53 : 0,
    encryption: (launchSecurity?.sev ?? launchSecurity?.snp) ? 256 : 0,
    probes: probes > 0 ? 100 + 10 * probes : 0,
    guaranteed: isGuaranteed ? 100 : 0,
  };
  return Object.values(parts).reduce((sum, part) => sum + part);
}

function computeNetworkOverhead({ domain }: InstanceSpec, bindings: OverheadInputs["bindings"] = {}): number {
  const interfaces = domain?.devices?.interfaces ?? [];
  const plugins = new Set(interfaces.flatMap(({ binding }) => binding?.name ?? []));
  return [...plugins].reduce(
    (sum, name) => sum + toBytes(bindings[name]?.computeResourceOverhead?.requests?.memory),
    interfaces.some(({ passtBinding }) => passtBinding) ? 250 * MIB : 0,
  );
}
