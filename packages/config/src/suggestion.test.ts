import { expect, it } from "vitest";
import { findClosest } from "./suggestion.ts";

it.each([
  ["namespce", undefined, "namespace"],
  ["namespacess", undefined, "namespaces"],
  ["MODE", 0, "mode"],
  ["mdoe", undefined, "mode"],
  ["mdoe", 1, undefined],
  ["colour", undefined, undefined],
  ["", undefined, undefined],
])("for %j within %s edits suggests %s", (word, maxDistance, suggestion) => {
  expect(findClosest(word, ["mode", "namespace", "namespaces"], maxDistance)).toBe(suggestion);
});
