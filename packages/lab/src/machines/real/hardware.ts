import { readFileSync } from "node:fs";
import { getAmount, ONE, type ResourceList, toNumber } from "@nodeyard/types";

/** Where the files below are mounted in a machine. */
export const HARDWARE_MOUNTS = { meminfo: "proc/meminfo", node: "sys/devices/system/node" };

/** The files from which a kubelet learns the size of its machine. They change what it reports, and reserve nothing. */
export function buildHardwareFiles(resources: ResourceList): Record<string, string> {
  const cores = Math.ceil(toNumber(getAmount(resources, "cpu")));
  const kibibytes = getAmount(resources, "memory") / ONE / 1024n;
  const files: Record<string, string> = {
    meminfo: readFileSync("/proc/meminfo", "utf8").replace(/^(Mem(?:Total|Free|Available):\s+)\d+/gm, `$1${kibibytes}`),
    "node/online": "0\n",
    "node/node0/distance": "10\n",
    "node/node0/meminfo": `Node 0 MemTotal: ${kibibytes} kB\n`,
  };
  // The kubelet counts these directories, but writes the number after "cpu" into a cpuset, where it must be a real one.
  const real = listUsableCpus();
  for (let core = 0; core < cores; core++) {
    const topology = `node/node0/cpu${real[core % real.length]}-${core}/topology`;
    files[`${topology}/core_id`] = `${core}\n`;
    files[`${topology}/physical_package_id`] = "0\n";
  }
  return files;
}

function listUsableCpus(): number[] {
  const [, list = "0"] = /Cpus_allowed_list:\s+(\S+)/.exec(readFileSync("/proc/self/status", "utf8")) ?? [];
  return list.split(",").flatMap((range) => {
    const [first = 0, last = first] = range.split("-").map(Number);
    return Array.from({ length: last - first + 1 }, (_, offset) => first + offset);
  });
}
