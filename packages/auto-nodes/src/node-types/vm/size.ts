import { type Domain, getAmount, getGuestSize, ONE, type Quantity, type ResourceList } from "@nodeyard/types";
import { InvalidTemplateError, type VmOptions } from "./options.ts";
import type { VmManifest } from "./vm-template.ts";

/** A guest cannot have a fraction of a CPU. */
export function roundUpCpus(resources: ResourceList): number {
  return Math.max(1, Number((getAmount(resources, "cpu") + ONE - 1n) / ONE));
}

/** A type's resources win over its template's, and come from the template where they are left out. */
export function applySize({ spec }: VmManifest, { resources, instancetype, platform }: VmOptions): void {
  const domain = (spec.template.spec.domain ??= {});
  if (instancetype) spec.instancetype = instancetype;
  if (spec.instancetype) {
    if (platform === "harvester")
      throw new InvalidTemplateError("Harvester takes no instancetype. Set cpu and memory under resources.");
    return removeSize(domain);
  }

  const overwrite = (name: string, amount: Quantity): void => {
    for (const list of [domain.resources?.requests, domain.resources?.limits]) if (list?.[name]) list[name] = amount;
  };
  const cores = getRequestedCpus(resources, domain);
  if (cores) domain.cpu = { ...domain.cpu, sockets: 1, cores, threads: 1 };
  if (resources.cpu !== undefined) overwrite("cpu", String(cores));
  if (resources.memory !== undefined) {
    domain.memory = { ...domain.memory, guest: resources.memory };
    overwrite("memory", resources.memory);
  }
  const { cpu, memory } = getGuestSize(domain);
  if (memory === undefined) throw new InvalidTemplateError("The type has no memory. Set resources.memory.");
  if (platform === "harvester") {
    // Harvester computes the requests and the guest's memory from the limits, and allows one socket.
    domain.cpu = { ...domain.cpu, sockets: 1, cores: cpu, threads: 1 };
    domain.resources = { limits: { ...domain.resources?.limits, cpu: String(cpu), memory } };
    delete domain.memory?.guest;
  }
}

/** Without a topology, KubeVirt gives the guest as many CPUs as its pod asks for. */
function getRequestedCpus(declaredResources: ResourceList, { cpu, resources }: Domain): number | undefined {
  const hasTopology = cpu?.sockets ?? cpu?.cores ?? cpu?.threads;
  const sources = hasTopology ? [declaredResources] : [declaredResources, resources?.limits, resources?.requests];
  const source = sources.find((list) => list?.cpu !== undefined);
  return source && roundUpCpus(source);
}

/** KubeVirt refuses a VM that has both an instancetype and a size, which a base template may well have. */
function removeSize(domain: Domain): void {
  for (const key of ["sockets", "cores", "threads"] as const) delete domain.cpu?.[key];
  delete domain.memory;
  for (const list of [domain.resources?.requests, domain.resources?.limits]) {
    delete list?.cpu;
    delete list?.memory;
  }
}
