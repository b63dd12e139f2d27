import { describe, expect, it } from "vitest";
import { advanceCounter } from "./cpu-counter.ts";
import { buildNodeFamilies, buildNodeStats } from "./totals.ts";

const countCpu = async (samples: Parameters<typeof advanceCounter>[1]) =>
  advanceCounter(undefined, samples, []).reported;
const findNodeSamples = (text: string) => text.split("\n").filter((line) => line.startsWith("node_"));

describe("a node's totals", () => {
  it("are the sums of the pods' samples, without their containers' again", async () => {
    const response = [
      `container_cpu_usage_seconds_total{container="app",namespace="dev",pod="a"} 1 5000`,
      `pod_cpu_usage_seconds_total{namespace="dev",pod="a"} 1.5 5000`,
      `pod_cpu_usage_seconds_total{namespace="prod",pod="a"} 2 7000`,
      `pod_memory_working_set_bytes{namespace="dev",pod="a"} 3e+06 5000`,
      `pod_memory_working_set_bytes{namespace="prod",pod="a"} 4096 7000`,
    ];
    expect(findNodeSamples(await buildNodeFamilies(response.join("\n"), countCpu, 9000))).toEqual([
      "node_cpu_usage_seconds_total 3.5 7000",
      "node_memory_working_set_bytes 3004096 7000",
      "node_swap_usage_bytes 0 7000",
    ]);
  });

  it("skip a sample that is not a number, and use the current time for one without a timestamp", async () => {
    const response = ["NaN", "2"].map(
      (value, i) => `pod_cpu_usage_seconds_total{namespace="dev",pod="p${i}"} ${value}`,
    );
    const [cpu] = findNodeSamples(await buildNodeFamilies(response.join("\n"), countCpu, 9000));
    expect(cpu).toBe("node_cpu_usage_seconds_total 2 9000");
  });

  it("are above zero without a pod, as metrics-server needs", async () => {
    expect(findNodeSamples(await buildNodeFamilies("", countCpu, 9000)).slice(0, 2)).toEqual([
      "node_cpu_usage_seconds_total 0.000001 9000",
      "node_memory_working_set_bytes 1 9000",
    ]);
  });

  it("are sums in a summary too, with nothing about what is available", async () => {
    const time = "2026-01-01T00:00:10Z";
    const pods = ["a", "b"].map((name) => ({
      podRef: { namespace: "dev", name },
      cpu: { time, usageNanoCores: 5, usageCoreNanoSeconds: 2e9 },
      memory: { time, usageBytes: 3, workingSetBytes: 2, rssBytes: 1, availableBytes: 99 },
      "ephemeral-storage": { time, usedBytes: 4, inodesUsed: 1, availableBytes: 99 },
    }));
    expect(await buildNodeStats(pods, countCpu, 0)).toEqual({
      cpu: { time, usageNanoCores: 10, usageCoreNanoSeconds: 4e9 },
      memory: { time, usageBytes: 6, workingSetBytes: 4, rssBytes: 2 },
      fs: { time, usedBytes: 8, inodesUsed: 2 },
    });
  });
});
