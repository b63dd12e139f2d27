// Which hosts can be allocated as a node type, and to which tenant.
import {
  getAmount,
  getDevices,
  type Labels,
  NodeLabel,
  type NodeProvider,
  type NodeTypeSpec,
  toNumber,
} from "@nodeyard/types";
import type { Hardware } from "../ssh/inspection.ts";
import { type Failure, getRecordName, listHosts, type StoredHost } from "./record.ts";

/** Firmware and the kernel keep a part of what is installed. */
const VISIBLE_MEMORY = 0.9;
const GPU_RESOURCES = ["nvidia.com/gpu", "amd.com/gpu"];

export interface HostEligibility {
  name: string;
  host?: StoredHost;
  /** Why it cannot be allocated as this type, now or after its current allocation. */
  problem?: Failure;
}

export function evaluateHosts(provider: NodeProvider, type: NodeTypeSpec, records: StoredHost[]): HostEligibility[] {
  const byName = new Map(records.map((host) => [host.metadata.name, host]));
  const listed = new Map(listHosts(provider, type.name).map((access) => [getRecordName(access), access.name]));
  return [...listed].map(([recordName, name]) => {
    const host = byName.get(recordName);
    const properties = { ...provider.spec.properties, ...type.properties };
    const problem =
      findRecordProblem(host, provider.metadata.name) ??
      (host?.hardware && findHardwareMismatch(host.hardware, type, properties));
    return { name, host, problem: problem && { reason: problem.reason, message: `Host ${name} ${problem.message}` } };
  });
}

function findRecordProblem(host: StoredHost | undefined, provider: string): Failure | undefined {
  if (host && host.access.provider !== provider) {
    return {
      reason: "HostListedTwice",
      message: `belongs to NodeProvider ${host.access.provider}. Remove it from one of them.`,
    };
  }
  if (host?.quarantine)
    return {
      reason: "HostQuarantined",
      message: `is quarantined (${host.quarantine.reason}): ${host.quarantine.message}`,
    };
  if (host?.state === "Reimaging" && !host.hardware)
    return { reason: "HostNotChecked", message: "is being re-imaged. Wait for that." };
  return host?.hardware ? undefined : { reason: "HostNotChecked", message: "is being checked. Wait for that." };
}

export function findHardwareMismatch(
  hardware: Hardware,
  { resources = {} }: NodeTypeSpec,
  properties: Labels,
): Failure | undefined {
  const wanted = (name: string): number => toNumber(getAmount(resources, name));
  const architecture = properties[NodeLabel.arch] ?? "amd64";
  const gpus = GPU_RESOURCES.filter((name) => Object.hasOwn(getDevices(resources), name));
  const mismatches = [
    hardware.cpu < wanted("cpu") && `${hardware.cpu} CPUs, and not ${wanted("cpu")}`,
    hardware.memory < wanted("memory") * VISIBLE_MEMORY &&
      `${(hardware.memory / 2 ** 30).toFixed(1)}Gi of memory, and not ${resources.memory}`,
    hardware.architecture !== architecture &&
      `the architecture ${hardware.architecture}, and not ${architecture} (the property ${NodeLabel.arch})`,
    ...gpus.map(
      (name) =>
        (hardware.gpus[name] ?? 0) < wanted(name) && `${hardware.gpus[name] ?? 0} of ${name}, and not ${wanted(name)}`,
    ),
  ].filter(Boolean);
  return mismatches.length > 0
    ? {
        reason: "HardwareMismatch",
        message: `has ${mismatches.join("; ")}. Fix the type, or move the host to another.`,
      }
    : undefined;
}

export function listFreeHosts(candidates: HostEligibility[]): StoredHost[] {
  return candidates.flatMap(({ host, problem }) => (host?.state === "Free" && !problem ? [host] : []));
}

/** Root can fake a reset, so a host that was not re-imaged stays with its tenant. Those come first, to keep clean hosts for others. */
export function listAllocatable(tenant: string, free: StoredHost[], allowReuse = false): StoredHost[] {
  const own = free.filter(({ lastTenant }) => lastTenant === tenant);
  return [...own, ...free.filter((host) => host.lastTenant !== tenant && canServe(host, tenant, allowReuse))];
}

export function canServe({ lastTenant }: StoredHost, tenant: string, allowReuse = false): boolean {
  return allowReuse || lastTenant === undefined || lastTenant === tenant;
}
