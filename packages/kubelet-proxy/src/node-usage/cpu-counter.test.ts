import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { advanceCounter, type CpuCounter } from "./cpu-counter.ts";
import { buildNodeFamilies, buildNodeStats } from "./totals.ts";

/** Each scrape maps a pod to its counter and the second at which that was read. */
function reportsOf(scrapes: Record<string, [number, number]>[], existing: string[] = []) {
  let counter: CpuCounter | undefined;
  return scrapes.map((scrape) => {
    const samples = Object.entries(scrape).map(([pod, [seconds, at]]) => ({ pod, seconds, timeMs: at * 1000 }));
    return (counter = advanceCounter(counter, samples, existing)).reported;
  });
}

describe("a node's CPU counter", () => {
  it("keeps what a pod used after it has ended, and adds a new pod's", () => {
    expect(reportsOf([{ a: [100, 0], b: [5, 0] }, { b: [7, 10] }, {}, { c: [2, 30] }])).toEqual([105, 107, 107, 109]);
  });

  it("does not count a pod's past again when one reply has left it out", () => {
    expect(reportsOf([{ a: [100, 0] }, {}, { a: [102, 20] }], ["a"])).toEqual([100, 100, 102]);
  });

  it("goes on when a pod is made again under its name", () => {
    expect(reportsOf([{ a: [100, 0] }, { a: [1, 10] }, { a: [3, 20] }])).toEqual([100, 100, 102]);
  });

  it("counts nothing twice after an older reply", () => {
    expect(reportsOf([{ a: [100, 20] }, { a: [90, 10] }, { a: [110, 30] }])).toEqual([100, 100, 110]);
  });

  it("shows a steady load as steady, though each pod is read at another time", () => {
    const times = [0, 15, 30, 45, 60];
    const busyAt = [0, 14, 14, 43, 56];
    const reports = reportsOf(times.map((at, n) => ({ idle: [0, at], busy: [2 * busyAt[n]!, busyAt[n]!] })));
    expect(reports).toEqual(times.map((at) => 2 * at));
  });

  it("never falls, and remembers only the pods that there are", () => {
    const scrape = fc.dictionary(fc.constantFrom("a", "b", "c"), fc.tuple(fc.nat(100), fc.nat(100)));
    fc.assert(
      fc.property(fc.array(scrape), (scrapes) => {
        const reports = reportsOf(scrapes, ["a"]);
        expect(reports).toEqual(reports.toSorted((a, b) => a - b));
      }),
    );
    const before = advanceCounter(undefined, [{ pod: "gone", seconds: 1, timeMs: 0 }], []);
    expect(advanceCounter(before, [], []).pods).toEqual({});
  });
});

const countCpu = async (samples: Parameters<typeof advanceCounter>[1]) =>
  advanceCounter(undefined, samples, []).reported;
const samplesIn = (text: string) => text.split("\n").filter((line) => line.startsWith("node_"));

describe("a node's figures", () => {
  it("are the sums of the pods' samples, without their containers' again", async () => {
    const reply = [
      `container_cpu_usage_seconds_total{container="app",namespace="dev",pod="a"} 1 5000`,
      `pod_cpu_usage_seconds_total{namespace="dev",pod="a"} 1.5 5000`,
      `pod_cpu_usage_seconds_total{namespace="prod",pod="a"} 2 7000`,
      `pod_memory_working_set_bytes{namespace="dev",pod="a"} 3e+06 5000`,
      `pod_memory_working_set_bytes{namespace="prod",pod="a"} 4096 7000`,
    ];
    expect(samplesIn(await buildNodeFamilies(reply.join("\n"), countCpu, 9000))).toEqual([
      "node_cpu_usage_seconds_total 3.5 7000",
      "node_memory_working_set_bytes 3004096 7000",
      "node_swap_usage_bytes 0 7000",
    ]);
  });

  it("are above zero without a pod, as metrics-server needs", async () => {
    expect(samplesIn(await buildNodeFamilies("", countCpu, 9000)).slice(0, 2)).toEqual([
      "node_cpu_usage_seconds_total 0.000001 9000",
      "node_memory_working_set_bytes 1 9000",
    ]);
  });

  it("are sums in a summary too, with nothing of what is free", async () => {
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
