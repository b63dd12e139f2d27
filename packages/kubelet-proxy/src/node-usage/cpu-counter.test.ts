import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { advanceCounter, type CpuCounter } from "./cpu-counter.ts";

/** Each scrape maps a pod to its counter and the second at which that was read. */
function runScrapes(scrapes: Record<string, [number, number]>[], existing: string[] = []) {
  let counter: CpuCounter | undefined;
  return scrapes.map((scrape) => {
    const samples = Object.entries(scrape).map(([pod, [seconds, at]]) => ({ pod, seconds, timeMs: at * 1000 }));
    return (counter = advanceCounter(counter, samples, existing)).reported;
  });
}

describe("a node's CPU counter", () => {
  it("keeps what a pod used after it has ended, and adds a new pod's", () => {
    expect(runScrapes([{ a: [100, 0], b: [5, 0] }, { b: [7, 10] }, {}, { c: [2, 30] }])).toEqual([105, 107, 107, 109]);
  });

  it("does not count a pod's past again when one response has left it out", () => {
    expect(runScrapes([{ a: [100, 0] }, {}, { a: [102, 20] }], ["a"])).toEqual([100, 100, 102]);
  });

  it("continues when a pod is recreated under its name", () => {
    expect(runScrapes([{ a: [100, 0] }, { a: [1, 10] }, { a: [3, 20] }])).toEqual([100, 100, 102]);
  });

  it("counts nothing twice after an older response", () => {
    expect(runScrapes([{ a: [100, 20] }, { a: [90, 10] }, { a: [110, 30] }])).toEqual([100, 100, 110]);
  });

  it("shows a steady load as steady, though each pod is read at another time", () => {
    const times = [0, 15, 30, 45, 60];
    const busyAt = [0, 14, 14, 43, 56];
    const reports = runScrapes(times.map((at, n) => ({ idle: [0, at], busy: [2 * busyAt[n]!, busyAt[n]!] })));
    expect(reports).toEqual(times.map((at) => 2 * at));
  });

  it("never falls, and remembers only the pods that exist", () => {
    const scrape = fc.dictionary(fc.constantFrom("a", "b", "c"), fc.tuple(fc.nat(100), fc.nat(100)));
    fc.assert(
      fc.property(fc.array(scrape), (scrapes) => {
        const reports = runScrapes(scrapes, ["a"]);
        expect(reports).toEqual(reports.toSorted((a, b) => a - b));
      }),
    );
    const before = advanceCounter(undefined, [{ pod: "gone", seconds: 1, timeMs: 0 }], []);
    expect(advanceCounter(before, [], []).pods).toEqual({});
  });
});
