import { expect, it } from "vitest";
import { runBenchmarks } from "./runner.ts";

const benchmarks = {
  speed: async () => [
    { name: "fast", value: 0.84999, atLeast: 0.85 },
    { name: "shown", value: 3 },
  ],
  memory: async () => [{ name: "small", value: 90, atMost: 100 }],
};
const run = (...args: string[]) => runBenchmarks(args, benchmarks, async () => {});

it("prints the named benchmark as JSON, compared with its target before rounding", async () => {
  expect(JSON.parse(await run("speed", "--json"))).toEqual([
    { name: "fast", value: 0.85, target: 0.85, met: false },
    { name: "shown", value: 3, target: null, met: true },
  ]);
});

it("runs all benchmarks when none is named", async () => {
  expect(await run()).toMatch(/fast \(at least 0.85: MISSED\)\n.*shown\n.*small \(at most 100: met\)\n$/);
});

it("lists the benchmarks when the name is wrong", async () => {
  await expect(run("sped")).rejects.toThrow("There are speed, memory.");
});
