import { dynamicPool } from "@nodeyard/config/karpenter-shim";
import { formatTimestamp, type NodeClaim } from "@nodeyard/types";
import { expect, it } from "vitest";
import { computeRegisteredTime } from "./registration-timeout.ts";

const MINUTE = 60_000;
const START = Date.parse("2026-01-01T12:00:00Z");

/** The first minute of a join in which Karpenter's time is moved, and how long Karpenter then waits in all. */
function findFirstMove(written: { joinTimeout?: string }, tenantBehindMs: number) {
  const timeoutMs = dynamicPool.parse({ name: "a", ...written }).joinTimeout;
  const lastTransitionTime = formatTimestamp(new Date(START - tenantBehindMs));
  const nodeClaim = { status: { conditions: [{ type: "Registered", status: "Unknown", lastTransitionTime }] } };
  for (let minute = 0; minute * MINUTE <= timeoutMs; minute++) {
    const deadline = { at: START + timeoutMs, timeoutMs, reason: "JoinTimeout" } as const;
    const time = computeRegisteredTime(nodeClaim as NodeClaim, deadline, START + minute * MINUTE);
    if (time) return { minute, waits: (Date.parse(time) - START) / MINUTE + 15 };
  }
  return undefined;
}

it.each([0, 5000, 40_000])("never moves the time under the default joinTimeout, after a launch of %d ms", (ms) => {
  expect(findFirstMove({}, ms)).toBeUndefined();
});

it.each([
  ["15m", 17],
  ["1h", 62],
])("moves it after a minute under a joinTimeout of %s", (joinTimeout, waits) => {
  expect(findFirstMove({ joinTimeout }, 0)).toEqual({ minute: 1, waits });
});

it("moves it at the last moment when the tenant's clock would cut a short joinTimeout", () => {
  expect(findFirstMove({ joinTimeout: "10m" }, 8 * MINUTE)).toEqual({ minute: 5, waits: 12 });
});
