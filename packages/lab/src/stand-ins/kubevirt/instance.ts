// The instance that KubeVirt derives from a VirtualMachine.
import type { Client } from "@nodeyard/kube";
import {
  buildOwnerReference,
  clusterScoped,
  getGuestSize,
  getPassthroughDevices,
  type InstanceSpec,
  type Instancetype,
  type KubeObject,
  type KubeVirtInstall,
  KubeVirtInstalls,
  type ResourceList,
  type VirtualMachine,
  type VirtualMachineInstance,
  VirtualMachines,
} from "@nodeyard/types";
import { ARCH } from "../../tools/pins.ts";

export const ClusterPreferences = clusterScoped<KubeObject & { spec: { preferredArchitecture?: string } }>(
  "instancetype.kubevirt.io/v1beta1",
  "VirtualMachineClusterPreference",
);

export type Install = Pick<KubeVirtInstall, "spec" | "status">;

export async function fetchInstall(client: Client): Promise<Install> {
  return (await client.list(KubeVirtInstalls))[0] ?? { spec: {} };
}

export function getMachineType(architecture: string | undefined): string {
  return architecture === "arm64" ? "virt" : "q35";
}

export function setMachineDefaults(spec: InstanceSpec, install: Install): void {
  spec.architecture ??= install.status?.defaultArchitecture ?? ARCH;
  ((spec.domain ??= {}).machine ??= {}).type ??=
    install.spec.configuration?.machineType ?? getMachineType(spec.architecture);
}

export function buildInstance(vm: VirtualMachine, install: Install, type?: Instancetype): VirtualMachineInstance {
  const { name, namespace } = vm.metadata;
  const { metadata, spec } = structuredClone(vm.spec.template);
  setMachineDefaults(spec, install);
  const domain = (spec.domain ??= {});
  if (type) {
    domain.cpu = { ...domain.cpu, sockets: type.spec.cpu.guest, cores: 1, threads: 1 };
    domain.memory = { guest: type.spec.memory.guest };
  }
  const { cpuModel = "host-model" } = install.spec.configuration ?? {};
  (domain.cpu ??= {}).model ??= spec.architecture === "arm64" ? "host-passthrough" : cpuModel;
  const { limits, requests } = domain.resources ?? {};
  if (limits?.cpu) domain.resources = { ...domain.resources, requests: { cpu: limits.cpu, ...requests } };
  return {
    metadata: { ...metadata, name, namespace, ownerReferences: [buildOwnerReference(VirtualMachines, vm)] },
    spec,
  };
}

/** Each of NVIDIA's devices appears as its device plugin in the guest would report it. */
export function getGuestResources({ domain = {} }: InstanceSpec): ResourceList {
  const { cpu, memory = 0 } = getGuestSize(domain);
  const gpus = getPassthroughDevices(domain).filter(({ deviceName }) => deviceName.startsWith("nvidia.com/")).length;
  return { cpu, memory, ...(gpus > 0 && { "nvidia.com/gpu": gpus }) };
}

export function listClaimNames({ volumes = [] }: InstanceSpec): string[] {
  return volumes.flatMap(
    ({ dataVolume, persistentVolumeClaim }) => dataVolume?.name ?? persistentVolumeClaim?.claimName ?? [],
  );
}
