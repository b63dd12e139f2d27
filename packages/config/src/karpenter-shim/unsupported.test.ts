import { expect, it } from "vitest";
import { isInUse } from "./unsupported.ts";

it.each([
  [undefined, false],
  [null, false],
  ["", false],
  [[], false],
  [{ a: { b: "", c: [] } }, false],
  [{ enabled: false, a: "b" }, false],
  [{ a: { enabled: false, b: 1 } }, false],
  ["a", true],
  [{ enabled: true }, true],
  [{ a: [{ b: 1 }] }, true],
])("%j is in use: %s", (value, expected) => expect(isInUse(value)).toBe(expected));
