import { expect, it } from "vitest";
import { compareThroughput, median, medianRatio } from "./measure.ts";

it("lets candidates take turns in rotating order, and leaves the first round out", async () => {
  let order = "";
  const call = (name: string) => async () => void (order += name);
  const rates = await compareThroughput(
    { a: call("a"), b: call("b") },
    { rounds: 2, callsPerRound: 2, concurrency: 2 },
  );
  expect([order, rates.a.length]).toEqual(["aabbbbaaaabb", 2]);
});

it.each([
  [[30, 4, 2], 4],
  [[10, 1, 2, 9], 5.5],
  [[], NaN],
])("takes the median of %j as %d", (values, expected) => expect(median(values)).toBe(expected));

it("compares rates round by round", () => {
  expect(medianRatio([2, 30, 4], [1, 10, 8])).toBe(2);
});
