import { expect, it } from "vitest";
import { isLabelKey, isLabelValue } from "./names.ts";

it.each([
  ["a", true, true],
  ["A_b-c.9", true, true],
  ["a".repeat(63), true, true],
  ["a".repeat(64), false, false],
  ["", false, true],
  ["-a", false, false],
  ["a.", false, false],
  ["a b", false, false],
  ["a\n", false, false],
  ["example.org/A", true, false],
  [`${"a".repeat(253)}/a`, true, false],
  [`${"a".repeat(254)}/a`, false, false],
  ["Example.org/a", false, false],
  ["a..b/c", false, false],
  ["/a", false, false],
  ["a/", false, false],
  ["a/b/c", false, false],
])("%j is a label key: %s, and a label value: %s", (text, isKey, isValue) => {
  expect([isLabelKey(text), isLabelValue(text)]).toEqual([isKey, isValue]);
});
