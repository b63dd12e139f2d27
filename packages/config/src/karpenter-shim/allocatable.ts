// The kubelet settings and flags that decide a node's allocatable.
import { field } from "@nodeyard/types";
import * as z from "zod";

export const RESERVABLE_RESOURCES = ["cpu", "memory", "ephemeral-storage", "pid"];

const PERCENTAGE = /^(100|\d{1,2})(\.\d+)?%$/;
const CPU_LIST = /^(\d{1,4}(-\d{1,4})?(,\d{1,4}(-\d{1,4})?){0,1023})?$/;
const WHOLE_NUMBER = "is not a whole number. Write 0 or more.";
const toggle = z.boolean("is not a boolean. Write true or false.");
const cpuList = 'is not a list of CPUs. Write one in quotes, such as "0-1,4".';
const reserved = z.record(z.string(), field.quantity);

/** Fields of a KubeletConfiguration. `ignoresEviction` exists only as a flag. */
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

const parseGoBoolean = (text: string): unknown =>
  /^(1|t|true)$/i.test(text) ? true : /^(0|f|false)$/i.test(text) ? false : text;

/** The flags that a join may be given, each with the field that it sets. */
export const ALLOCATABLE_FLAGS = new Map<string, (value: string) => object>([
  ["pods-per-core", (value) => ({ podsPerCore: Number(value || NaN) })],
  ["reserved-cpus", (value) => ({ reservedSystemCPUs: value })],
  ["local-storage-capacity-isolation", (value) => ({ localStorageCapacityIsolation: parseGoBoolean(value) })],
  ["experimental-allocatable-ignore-eviction", (value) => ({ ignoresEviction: parseGoBoolean(value) })],
]);
