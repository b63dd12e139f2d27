import { dynamicPool, normalizePool } from "@nodeyard/config/karpenter-shim";
import { ClaimAnnotation, type MachineClaim, type NodeClaim } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { computeCheckIntervalMs, computeDeadline, computeRemainingMs } from "./deadline.ts";
import { PhaseClock } from "./phase-clock.ts";

const PROVIDER_ID = "nodeyard://ns/m";

describe("a deadline", () => {
  const NOW = Date.parse("2026-01-01T12:00:00Z");
  const MINUTE = 60_000;
  const pool = normalizePool(dynamicPool.parse({ name: "a", joinTimeout: "10m", initTimeout: "5m" }), "vms");
  const timeAt = (minutes: number) => new Date(NOW + minutes * MINUTE).toISOString();

  /** In minutes from NOW. The API servers' timestamps are `skew` minutes off. */
  function getDeadline(clock: PhaseClock, status: string, skew: number, saved = {}) {
    const annotations = { [ClaimAnnotation.nodeClaimUid]: "uid", ...saved };
    const claim = { metadata: { namespace: "ns", name: "m", annotations, creationTimestamp: timeAt(skew) }, spec: {} };
    const conditions = [{ type: "Registered", status, lastTransitionTime: timeAt(skew) }];
    const nodeClaim = { metadata: { name: "n", uid: "uid" }, status: { providerID: PROVIDER_ID, conditions } };
    return (computeDeadline(claim as unknown as MachineClaim, nodeClaim as NodeClaim, pool, clock)!.at - NOW) / MINUTE;
  }

  it.each([-60, 60])("is the same when the other clocks are off by %d minutes", (skew) => {
    const clock = new PhaseClock(() => NOW);
    expect([getDeadline(clock, "Unknown", skew), getDeadline(clock, "True", skew)]).toEqual([10, 5]);
  });

  it("stays when the tenant moves a NodeClaim back and forth", () => {
    let minute = 0;
    const clock = new PhaseClock(() => NOW + minute * MINUTE);
    const seen = ["Unknown", "True", "Unknown", "True"].map((status) => getDeadline(clock, status, ++minute));
    expect(seen).toEqual([11, 7, 11, 7]);
  });

  it.each([
    [-3, [7, 2]],
    [60, [10, 5]],
  ])("outlasts a restart by a start that was saved as %d minutes from now", (minutes, expected) => {
    const clock = new PhaseClock(() => NOW);
    const saved = {
      [ClaimAnnotation.joiningSince]: timeAt(minutes),
      [ClaimAnnotation.registeredSince]: timeAt(minutes),
    };
    expect([getDeadline(clock, "Unknown", 0, saved), getDeadline(clock, "True", 0, saved)]).toEqual(expected);
  });
});

it.for<[name: string, timeoutMs: number, observedMs: number, now: number, expected: number]>([
  ["before the deadline", 600_000, Infinity, -5000, 5000],
  ["at the deadline", 600_000, Infinity, 0, 0],
  ["after it, while Karpenter is down", 600_000, 0, 9000, 60_000],
  ["after it, when Karpenter has just started", 600_000, 45_000, 9000, 15_000],
  ["after a short timeout, when Karpenter has just started", 10_000, 4000, 9000, 6000],
])("leaves a machine the right time %s", ([, timeoutMs, observedMs, now, expected]) => {
  expect(computeRemainingMs({ at: 0, timeoutMs, reason: "JoinTimeout" }, observedMs, now)).toBe(expected);
});

it.each([
  [840_000, 1_200_000, 60_000],
  [20_000, 1_200_000, 5000],
  [840_000, 5000, 2500],
  [840_000, 0, 250],
])("checks under a timeout of %d ms and a repair after %d ms every %d ms", (timeoutMs, repairAfterMs, expected) => {
  expect(computeCheckIntervalMs({ at: 0, timeoutMs, reason: "InitTimeout" }, repairAfterMs)).toBe(expected);
});
