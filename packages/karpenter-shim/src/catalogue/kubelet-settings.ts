// The settings that decide a kubelet's allocatable, put together in the order in which the kubelet reads them: the
// cluster's or the distribution's file, then kubelet.config, then the flags.
import { field, type ResourceList } from "@nodeyard/types";
import * as z from "zod";
import type { Settings } from "../settings.ts";

export const RESERVABLE = ["cpu", "memory", "ephemeral-storage", "pid"];

const PERCENTAGE = /^(100|\d{1,2})(\.\d+)?%$/;
const CPU_LIST = /^(\d{1,4}(-\d{1,4})?(,\d{1,4}(-\d{1,4})?){0,1023})?$/;
const WHOLE_NUMBER = "is not a whole number. Write 0 or more.";
const toggle = z.boolean("is not a boolean. Write true or false.");
const cpuList = 'is not a list of CPUs. Write one in quotes, such as "0-1,4".';
const reserved = z.record(z.string(), field.quantity);

/** Of a KubeletConfiguration. `ignoresEviction` exists only as a flag. */
export const allocatableFields = z
  .object({
    kubeReserved: reserved,
    systemReserved: reserved,
    evictionHard: z.record(z.string(), z.union([z.string().regex(PERCENTAGE), field.quantity])),
    mergeDefaultEvictionSettings: toggle,
    maxPods: z.int32(WHOLE_NUMBER).min(0, WHOLE_NUMBER),
    podsPerCore: z.int(WHOLE_NUMBER).min(0, WHOLE_NUMBER),
    reservedSystemCPUs: z.string(cpuList).regex(CPU_LIST, cpuList),
    localStorageCapacityIsolation: toggle,
    ignoresEviction: toggle,
  })
  .partial();
export type AllocatableFields = z.infer<typeof allocatableFields>;

/** As Go reads one. */
const booleanIn = (text: string): unknown =>
  /^(1|t|true)$/i.test(text) ? true : /^(0|f|false)$/i.test(text) ? false : text;

/** The flags that a join may be given, with the fields that they stand for. */
export const ALLOCATABLE_FLAGS = new Map<string, (value: string) => object>([
  ["pods-per-core", (value) => ({ podsPerCore: Number(value || NaN) })],
  ["reserved-cpus", (value) => ({ reservedSystemCPUs: value })],
  ["local-storage-capacity-isolation", (value) => ({ localStorageCapacityIsolation: booleanIn(value) })],
  ["experimental-allocatable-ignore-eviction", (value) => ({ ignoresEviction: booleanIn(value) })],
]);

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

/** `ofCluster` is what kubeadm downloads from the tenant. */
export function kubeletSettingsOf(
  { join, joinNode, kubelet }: Pick<Settings, "join" | "joinNode" | "kubelet">,
  ofCluster: AllocatableFields = {},
): KubeletSettings {
  const isKubeadm = join.method === "kubeadm";
  const base = isKubeadm ? ofCluster : AGENT_DEFAULTS;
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
