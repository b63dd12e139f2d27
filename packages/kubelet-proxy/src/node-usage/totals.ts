// A node's usage as the sum over the tenant's pods, for the two paths that report it.
import { toKey } from "@nodeyard/types";
import type { PodStats, Summary } from "../filters/summary.ts";
import type { CpuSample } from "./cpu-counter.ts";

/** Takes the tenant's pods on one node, and resolves with that node's CPU counter in seconds. */
export type CountCpu = (samples: CpuSample[]) => Promise<number>;

/** metrics-server treats zero as a missing value, and would show a node without the tenant's pods as unknown. */
const MINIMUM = { seconds: 1e-6, bytes: 1 };

const sum = (values: (number | undefined)[]): number => values.reduce<number>((all, one) => all + (one ?? 0), 0);

/** The node's families for `/metrics/resource`, from a response that is already filtered. */
export async function buildNodeFamilies(filtered: string, countCpu: CountCpu, nowMs: number): Promise<string> {
  const read = (family: string): { pod: string; value: number; timeMs: number }[] =>
    [...filtered.matchAll(new RegExp(String.raw`^${family}\{(.*)\} (\S+)(?: (\d+))?$`, "gm"))]
      .map(([, labels = "", value, time]) => {
        const label = (name: string): string => new RegExp(`\\b${name}="([^"]*)"`).exec(labels)?.[1] ?? "";
        return { pod: `${label("namespace")}/${label("pod")}`, value: Number(value), timeMs: Number(time ?? nowMs) };
      })
      .filter(({ value }) => Number.isFinite(value));
  const total = (family: string): number => sum(read(family).map(({ value }) => value));

  const cpu = read("pod_cpu_usage_seconds_total").map(({ pod, value, timeMs }) => ({ pod, seconds: value, timeMs }));
  const timeMs = findNewest(cpu, nowMs);
  const format = (name: string, type: string, what: string, value: number): string =>
    `# HELP ${name} ${what} of this cluster's pods on the node\n# TYPE ${name} ${type}\n${name} ${value} ${timeMs}\n`;
  const [seconds, bytes] = [await countCpu(cpu), total("pod_memory_working_set_bytes")];
  return [
    format("node_cpu_usage_seconds_total", "counter", "CPU time", Math.max(MINIMUM.seconds, seconds)),
    format("node_memory_working_set_bytes", "gauge", "Working set", Math.max(MINIMUM.bytes, bytes)),
    format("node_swap_usage_bytes", "gauge", "Swap", total("pod_swap_usage_bytes")),
  ].join("");
}

/** The node's stats for a summary. Only usage is reported, because what is available would reveal other tenants' load. */
export async function buildNodeStats(pods: PodStats[], countCpu: CountCpu, nowMs: number): Promise<Summary["node"]> {
  const samples = pods.flatMap(({ podRef, cpu }): CpuSample[] => {
    if (typeof cpu?.usageCoreNanoSeconds !== "number") return [];
    return [
      { pod: toKey(podRef), seconds: cpu.usageCoreNanoSeconds / 1e9, timeMs: Date.parse(cpu.time ?? "") || nowMs },
    ];
  });
  const time = new Date(findNewest(samples, nowMs)).toISOString().replace(/\.\d+/, "");
  const total = (group: "cpu" | "memory" | "swap" | "ephemeral-storage", ...keys: string[]): object => ({
    time,
    ...Object.fromEntries(keys.map((key) => [key, sum(pods.map((pod) => Number(pod[group]?.[key] ?? 0)))])),
  });
  const has = (group: "swap" | "ephemeral-storage"): boolean => pods.some((pod) => pod[group]);
  return {
    cpu: { ...total("cpu", "usageNanoCores"), usageCoreNanoSeconds: Math.round((await countCpu(samples)) * 1e9) },
    memory: total("memory", "usageBytes", "workingSetBytes", "rssBytes"),
    ...(has("swap") && { swap: total("swap", "swapUsageBytes") }),
    ...(has("ephemeral-storage") && { fs: total("ephemeral-storage", "usedBytes", "inodesUsed") }),
  };
}

function findNewest(samples: CpuSample[], nowMs: number): number {
  return samples.length > 0 ? Math.max(...samples.map(({ timeMs }) => timeMs)) : nowMs;
}
