import { expect, it } from "vitest";
import { isColorEnabled, isJsonOutput, sanitize } from "./terminal.ts";

it.each([
  [{}, true, true],
  [{}, false, false],
  [{ NO_COLOR: "1" }, true, false],
  [{ NO_COLOR: "" }, true, true],
  [{ TERM: "dumb" }, true, false],
  [{ FORCE_COLOR: "1", NO_COLOR: "1" }, false, true],
  [{ FORCE_COLOR: "0" }, true, false],
])("with %j, on a terminal: %j, colour is %j", (env, isTerminal, expected) => {
  expect(isColorEnabled(env, isTerminal)).toBe(expected);
});

it.each([
  ["naïve 節\n\tnext", "naïve 節\n\tnext"],
  ["\u001b[2Jgone", "?[2Jgone"],
  ["a\rb\u0007\u007f\u009b", "a?b???"],
])("sanitizes %j as %j", (text, expected) => {
  expect(sanitize(text)).toBe(expected);
});

it("takes json as the only output format", () => {
  expect([isJsonOutput({}), isJsonOutput({ output: "json" })]).toEqual([false, true]);
  expect(() => isJsonOutput({ output: "yaml" })).toThrow('--output "yaml" is not supported');
});
