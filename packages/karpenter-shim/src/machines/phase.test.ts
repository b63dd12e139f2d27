import { dynamicPool, normalizePool } from "@nodeyard/config/karpenter-shim";
import { ClaimAnnotation, type MachineClaim, type NodeClaim } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { PhaseClock } from "./lifecycle/phase-clock.ts";
import { computeDeadline, getMachinePhase } from "./phase.ts";

const OURS = "nodeyard://ns/m";
const registered = [{ type: "Registered", status: "True" }];

it.each([
  ["its NodeClaim is gone", undefined, "Available", "orphaned"],
  ["its NodeClaim's name was used again", { uid: "other", providerID: OURS }, "Available", "orphaned"],
  ["another attempt won", { providerID: "nodeyard://ns/other" }, "Failed", "orphaned"],
  ["Create has not answered, even if it was refused", {}, "Failed", "launching"],
  ["it boots", { providerID: OURS }, "Pending", "joining"],
  ["it failed", { providerID: OURS }, "Failed", "lost"],
  ["its node registered", { providerID: OURS, conditions: registered }, "Available", "initialising"],
])("judges a machine when %s", (_, seen, phase, expected) => {
  const metadata = { namespace: "ns", name: "m", annotations: { [ClaimAnnotation.nodeClaimUid]: "uid" } };
  const { uid = "uid", ...status } = (seen ?? {}) as { uid?: string };
  const nodeClaim = seen && ({ metadata: { name: "n", uid }, status } as NodeClaim);
  expect(getMachinePhase({ metadata, status: { phase } } as unknown as MachineClaim, nodeClaim)).toBe(expected);
});

describe("a deadline", () => {
  const NOW = Date.parse("2026-01-01T12:00:00Z");
  const MINUTE = 60_000;
  const pool = normalizePool(dynamicPool.parse({ name: "a", joinTimeout: "10m", initTimeout: "5m" }), "vms");
  const timeAt = (minutes: number) => new Date(NOW + minutes * MINUTE).toISOString();

  /** In minutes from NOW. The API servers' stamps are `skew` minutes off. */
  function deadline(clock: PhaseClock, status: string, skew: number, saved = {}) {
    const annotations = { [ClaimAnnotation.nodeClaimUid]: "uid", ...saved };
    const claim = { metadata: { namespace: "ns", name: "m", annotations, creationTimestamp: timeAt(skew) } };
    const conditions = [{ type: "Registered", status, lastTransitionTime: timeAt(skew) }];
    const nodeClaim = { metadata: { name: "n", uid: "uid" }, status: { providerID: OURS, conditions } };
    return (computeDeadline(claim as unknown as MachineClaim, nodeClaim as NodeClaim, pool, clock)!.at - NOW) / MINUTE;
  }

  it.each([-60, 60])("is the same when the other clocks are off by %d minutes", (skew) => {
    const clock = new PhaseClock(() => NOW);
    expect([deadline(clock, "Unknown", skew), deadline(clock, "True", skew)]).toEqual([10, 5]);
  });

  it("stays when the tenant moves a NodeClaim back and forth", () => {
    let minute = 0;
    const clock = new PhaseClock(() => NOW + minute * MINUTE);
    const seen = ["Unknown", "True", "Unknown", "True"].map((status) => deadline(clock, status, ++minute));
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
    expect([deadline(clock, "Unknown", 0, saved), deadline(clock, "True", 0, saved)]).toEqual(expected);
  });
});
