import { expect, it } from "vitest";
import { KarpenterHealth } from "./health.ts";

function setUp() {
  let now = 0;
  const health = new KarpenterHealth(() => now);
  const run = (ms: number) => {
    health.recordStart();
    health.recordCall();
    now += ms;
  };
  const crashAfter = (...runs: number[]) => {
    for (const ms of runs) {
      run(ms);
      health.recordCrash("1");
    }
  };
  return { health, run, crashAfter, wait: (ms: number) => (now += ms) };
}

it("takes the third crash for a loop, until a run lasts", () => {
  const { health, run, crashAfter, wait } = setUp();
  crashAfter(100, 100);
  expect(health.failure).toBeUndefined();
  crashAfter(100);
  expect(health.failure?.message).toContain("keeps exiting (status 1)");
  run(1000);
  expect(health.failure?.reason).toBe("KarpenterCrashing");
  wait(5000);
  expect(health.failure).toBeUndefined();
});

it("sees a loop whose runs each last two minutes", () => {
  const { health, run, crashAfter } = setUp();
  crashAfter(120_000, 120_000, 120_000);
  run(120_000);
  expect(health.failure?.reason).toBe("KarpenterCrashing");
});

it("takes rare crashes for no loop", () => {
  const { health, crashAfter } = setUp();
  crashAfter(400_000, 400_000, 400_000, 400_000);
  expect(health.failure).toBeUndefined();
});

it("sees a Karpenter that runs and never starts its controllers", () => {
  const { health, wait } = setUp();
  health.recordStart();
  wait(59_000);
  expect(health.failure).toBeUndefined();
  wait(2000);
  expect(health.failure?.reason).toBe("KarpenterNotStarted");
  health.recordCall();
  expect(health.failure).toBeUndefined();
});
