import { expect, it } from "vitest";
import { formatShortList } from "./short-list.ts";

it.each([
  [[], ""],
  [["b", "a"], "a, b"],
  [["c", "b", "a"], "a, b, c"],
  [["d", "c", "b", "a"], "a, b, c and 1 more"],
])("writes %j as %j", (names, text) => expect(formatShortList(names)).toBe(text));
