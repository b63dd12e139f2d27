import { expect, it } from "vitest";
import { OfferingBackoffs } from "./backoff.ts";

const offering = { provider: "vms", type: "small", zone: "a" };

function restartAt(now: number) {
  const before = new OfferingBackoffs(() => 1_000_000);
  before.recordFailure(offering, "JoinTimeout");
  const after = new OfferingBackoffs(() => now);
  after.restore(before.snapshot());
  return after;
}

it("carries a back-off over to the next process", () => {
  expect(restartAt(1_010_000).getReason(offering)).toBe("JoinTimeout");
  expect(restartAt(1_031_000).getReason(offering)).toBeUndefined();
});

it("does not lengthen it on a clock that is behind", () => {
  expect(restartAt(0).remainingMs).toBeLessThanOrEqual(30_000);
});

it.each([
  ["doubles it although an older machine works", 900_000, true],
  ["starts again once a newer machine works", 1_035_000, false],
])("%s", (_, claimedAt, isDoubled) => {
  const backoffs = restartAt(1_040_000);
  backoffs.recordSuccess(offering, claimedAt);
  backoffs.recordFailure(offering, "JoinTimeout");
  expect(backoffs.remainingMs! > 30_000).toBe(isDoubled);
});

it("stores only the latest 500, and none for over a day", () => {
  let now = 0;
  const backoffs = new OfferingBackoffs(() => now);
  for (let zone = 0; zone < 600; zone++, now += 10_000)
    backoffs.recordFailure({ ...offering, zone: `${zone}` }, "Failed");
  expect(Object.keys(backoffs.snapshot())).toHaveLength(500);
  expect(backoffs.snapshot()).toHaveProperty(["vms/small/599"]);
  now += 25 * 3_600_000;
  expect(backoffs.snapshot()).toEqual({});
});

it("backs off a failed offering for longer each time, counting a burst once", () => {
  let now = 0;
  const backoffs = new OfferingBackoffs(() => now);
  for (let burst = 0; burst < 5; burst++) backoffs.recordFailure(offering, "Broken");
  expect([offering, { ...offering, zone: "b" }].map((each) => backoffs.getReason(each))).toEqual(["Broken", undefined]);
  now = 30_000;
  expect(backoffs.getReason(offering)).toBeUndefined();
  backoffs.recordFailure(offering, "Broken");
  now += 30_000;
  expect(backoffs.getReason(offering)).toBe("Broken");
});

it("applies a provider's back-off to all of its types, and to no other provider", () => {
  const backoffs = new OfferingBackoffs(() => 0);
  backoffs.recordFailure({ provider: "vms" }, "QuotaExceeded");
  expect(backoffs.getReason(offering)).toBe("QuotaExceeded");
  expect(backoffs.getReason({ ...offering, provider: "other" })).toBeUndefined();
});

it("backs off for two seconds, and stores nothing, if the provider publishes the cause", () => {
  const backoffs = new OfferingBackoffs(() => 0);
  backoffs.recordFailure(offering, "MaxCapacityReached", true);
  expect([backoffs.remainingMs, backoffs.snapshot()]).toEqual([2000, {}]);
});
