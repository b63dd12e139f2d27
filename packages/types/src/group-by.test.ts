import { expect, it } from "vitest";
import { groupBy } from "./group-by.ts";

it("keeps the order of the groups and of their items, and keeps duplicates", () => {
  expect([...groupBy(["bb", "a", "cc", "a"], (text) => text.length)]).toEqual([
    [2, ["bb", "cc"]],
    [1, ["a", "a"]],
  ]);
});

it("takes any iterable, and does not turn keys into text", () => {
  const keys = [1, "1", undefined, "__proto__"];
  expect([...groupBy(new Set(keys), (key) => key).keys()]).toEqual(keys);
});

it("has no groups for no items", () => expect(groupBy([], String).size).toBe(0));
