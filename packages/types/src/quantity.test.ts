import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { findUnitMistake, formatQuantity, ONE, parseQuantity, toNumber } from "./quantity.ts";

const amount = fc
  .bigInt({ min: -(2n ** 62n), max: 2n ** 62n })
  .chain((n) => fc.constantFrom(n, n * ONE, (n >> 40n) * 1024n ** 3n * ONE));

describe("a quantity", () => {
  it.each([
    ["1.5Gi", 1_610_612_736n * ONE],
    ["250m", ONE / 4n],
    [".5", ONE / 2n],
    ["1e3", 1000n * ONE],
    ["1E", 10n ** 18n * ONE],
    ["-2k", -2000n * ONE],
    ["0.1n", 1n],
    ["-0.1n", -1n],
    ["+1.", ONE],
    [4, 4n * ONE],
  ])("%s is read exactly", (text, expected) => expect(parseQuantity(text)).toBe(expected));

  it("survives formatting and reading back", () => {
    fc.assert(fc.property(amount, (value) => void expect(parseQuantity(formatQuantity(value))).toBe(value)));
  });

  it("is scaled by its suffix", () => {
    const suffix = fc.constantFrom<[string, bigint]>(
      ["k", 1000n],
      ["G", 10n ** 9n],
      ["Ki", 1024n],
      ["Ti", 2n ** 40n],
      ["e4", 10_000n],
    );
    fc.assert(
      fc.property(fc.nat(), fc.nat(999_999), suffix, (whole, fraction, [name, factor]) => {
        expect(parseQuantity(`${whole}.${fraction}${name}`)).toBe(parseQuantity(`${whole}.${fraction}`) * factor);
      }),
    );
  });

  it("in exponent form has the value that JavaScript reads", () => {
    fc.assert(
      fc.property(fc.integer({ min: -999, max: 999 }), fc.nat(999), fc.integer({ min: -6, max: 3 }), (a, b, e) => {
        const text = `${a}.${b}e${e}`;
        expect(toNumber(parseQuantity(text))).toBe(Number(text));
      }),
    );
  });

  it.each([
    ["16GB", "Did you mean 16Gi?"],
    ["512 mib", "Did you mean 512Mi?"],
    ["1K", "Did you mean 1Ki?"],
    ["", "Write a number"],
    [".", "Write a number"],
    ["Gi", "Write a number"],
    ["1e1000", "Write a number"],
    ["1".repeat(65), "Write a number"],
  ])("%j is rejected with a fix", (text, fix) => expect(() => parseQuantity(text)).toThrow(fix));

  it.each([
    ["0Gi", "0"],
    ["0.5", "500m"],
    ["1000m", "1"],
    ["2000", "2k"],
    ["1.5Gi", "1536Mi"],
    ["2048Mi", "2Gi"],
    ["1025", "1025"],
    ["-1024", "-1Ki"],
  ])("%s is formatted as %s", (text, formatted) => expect(formatQuantity(parseQuantity(text))).toBe(formatted));
});

it.each([
  ["memory", "16m", "16m is 16 thousandths of a byte. Did you mean 16Mi?"],
  ["memory", 16, "16 is 16 bytes. Did you mean 16Gi?"],
  ["ephemeral-storage", 511, "511 is 511 bytes. Did you mean 511Gi?"],
  ["hugepages-2Mi", 512, "512 is 512 bytes. Did you mean 512Mi?"],
  ["memory", 0, undefined],
  ["memory", 1_073_741_824, undefined],
  ["memory", "16Mi", undefined],
  ["cpu", "16m", undefined],
])("findUnitMistake for %s: %s says %j", (resource, quantity, message) => {
  expect(findUnitMistake(resource, quantity)).toBe(message);
});
