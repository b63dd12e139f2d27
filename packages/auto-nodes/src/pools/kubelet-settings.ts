// The settings that decide a kubelet's allocatable, put together in the order in which the kubelet reads them: the
// cluster's or the distribution's file, then kubelet.config, then the flags.
import { ALLOCATABLE_FLAGS, allocatableFields, type AllocatableFields } from "@nodeyard/config/karpenter-shim";
import type { ResourceList } from "@nodeyard/types";
import type { PoolSettings } from "./settings.ts";

export interface KubeletSettings {
  maxPods: number;
  podsPerCore: number;
  /** From kubelet.config. The join gives it as a flag, which replaces the cluster's whole. */
  kubeReserved: ResourceList;
  clusterKubeReserved: ResourceList;
  systemReserved: ResourceList;
  /** Unless it is zero, it replaces both reservations of CPU. */
  reservedCpus: number;
  evictionHard: Record<string, string>;
  hasEphemeralStorage: boolean;
}

const KUBELET_EVICTION = { "memory.available": "100Mi", "nodefs.available": "10%" };
/** The agents of k3s and RKE2 start the kubelet with no main file, so it never takes its own defaults. */
const AGENT_DEFAULTS: AllocatableFields = { evictionHard: { "nodefs.available": "5%" } };

/** `clusterConfig` is what kubeadm downloads from the tenant. */
export function resolveKubeletSettings(
  { join, joinNode, kubelet }: Pick<PoolSettings, "join" | "joinNode" | "kubelet">,
  clusterConfig: AllocatableFields = {},
): KubeletSettings {
  const isKubeadm = join.method === "kubeadm";
  const base = isKubeadm ? clusterConfig : AGENT_DEFAULTS;
  const flags = joinNode.nodeRegistration.kubeletExtraArgs.map(({ name, value }) =>
    ALLOCATABLE_FLAGS.get(name)?.(value),
  );
  const own = allocatableFields.parse(Object.assign({}, kubelet, ...flags));
  const last = { ...base, ...own };
  const takesDefaults = isKubeadm && (!last.evictionHard || last.mergeDefaultEvictionSettings);
  const evictionHard = { ...(takesDefaults && KUBELET_EVICTION), ...base.evictionHard, ...own.evictionHard };
  return {
    // To a kubelet, zero means its default.
    maxPods: last.maxPods || 110,
    podsPerCore: last.podsPerCore ?? 0,
    kubeReserved: kubelet.kubeReserved ?? {},
    clusterKubeReserved: base.kubeReserved ?? {},
    systemReserved: { ...base.systemReserved, ...own.systemReserved },
    reservedCpus: countCpus(last.reservedSystemCPUs),
    evictionHard: last.ignoresEviction ? {} : evictionHard,
    hasEphemeralStorage: last.localStorageCapacityIsolation ?? true,
  };
}

function countCpus(list = ""): number {
  const cpus = new Set<number>();
  for (const range of list.split(",").filter(Boolean)) {
    const [first = 0, last = first] = range.split("-").map(Number);
    for (let cpu = first; cpu <= last; cpu++) cpus.add(cpu);
  }
  return cpus.size;
}
