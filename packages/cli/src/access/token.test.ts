import { expect, it } from "vitest";
import { parseTokenLifetime } from "./token.ts";

it.each([
  ["10m", 600_000],
  ["720h", 2_592_000_000],
])("reads --duration %j as %j ms", (duration, ms) => {
  expect(parseTokenLifetime(duration)).toBe(ms);
});

it.each([
  ["9m59s", "is too short"],
  ["0s", "is too short"],
  ["600", '"600" is not a duration'],
  ["", '"" is not a duration'],
])("refuses --duration %j", (duration, message) => {
  expect(() => parseTokenLifetime(duration)).toThrow(`--duration: ${message}`);
});
