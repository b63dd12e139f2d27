import { expect, it } from "vitest";
import { computeMachineStages, computePodStages, type StartupTimes } from "./startup-stages.ts";

const TIMES: StartupTimes = { nodeClaim: 1000, claim: 3000, built: 13_000, joined: 43_000, ready: 48_000 };

it.each<[string, Partial<StartupTimes>, number[]]>([
  ["an ordinary start", {}, [2, 10, 30, 5]],
  ["a provider that reports the machine after its join", { built: 45_000 }, [2, 40, 0, 5]],
  ["a provider that has not reported it yet", { built: NaN }, [2, 40, 0, 5]],
  ["a NodeClaim from the future", { nodeClaim: 1e15 }, [0, 10, 30, 5]],
  ["a NodeClaim from the distant past", { nodeClaim: -1e15 }, [7200, 10, 30, 5]],
  ["a NodeClaim without a time", { nodeClaim: NaN }, [0, 10, 30, 5]],
])("the stages of %s", (_, times, [Claiming, Building, Booting, Joined]) => {
  expect(computeMachineStages({ ...TIMES, ...times })).toEqual({ Claiming, Building, Booting, Joined });
});

it.each([
  [4000, { Pending: 4, Total: 51 }],
  [0, { Pending: 0, Total: 47 }],
  [1e15, { Pending: 7200, Total: 7247 }],
  [-1000, undefined],
  [NaN, undefined],
])("a pod that is %d ms older than the NodeClaim gives %j", (pendingMs, expected) => {
  expect(computePodStages(pendingMs, computeMachineStages(TIMES))).toEqual(expected);
});
