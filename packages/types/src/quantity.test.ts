import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { computeDefaultCost } from "./cost.ts";
import { formatQuantity, ONE, parseQuantity } from "./quantity.ts";
import { findExceededLimit, fits, subtractResources, sumResources } from "./resource-list.ts";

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

  it("is either read or refused with our own message, whatever the text", () => {
    fc.assert(
      fc.property(fc.string({ unit: fc.constantFrom(..."0123456789.+-eEKMGimnB ".split("")) }), (text) => {
        let outcome: unknown;
        try {
          outcome = typeof parseQuantity(text);
        } catch (error) {
          outcome = (error as Error).message;
        }
        expect(outcome).toMatch(/^bigint$|is not a quantity/);
      }),
    );
  });

  it("suggests the unit that was probably meant", () => {
    expect(() => parseQuantity("16GB")).toThrow("Did you mean 16Gi?");
  });
});

describe("a resource list", () => {
  const list = fc.dictionary(
    fc.constantFrom("cpu", "memory", "constructor"),
    fc.nat().map((n) => `${n}m`),
  );

  it("gives back what was added to it", () => {
    fc.assert(
      fc.property(list, list, (a, b) => {
        const rest = subtractResources(sumResources([a, b]), b);
        expect(fits(a, rest) && fits(rest, a)).toBe(true);
      }),
    );
  });

  it("never goes below zero", () => expect(subtractResources({ cpu: 1 }, { cpu: 2 })).toEqual({ cpu: "0" }));

  it("lacks a resource that it does not name, but has no limit on one", () => {
    expect(fits({ "nvidia.com/gpu": 1 }, { cpu: 4 })).toBe(false);
    expect(findExceededLimit({ "nvidia.com/gpu": 1, cpu: 4 }, { cpu: 4 })).toBeUndefined();
    expect(findExceededLimit({ cpu: "4001m" }, { cpu: 4 })).toBe("cpu");
  });

  it("costs 10 per CPU, 2 per GiB and 10,000 for a device", () => {
    expect(computeDefaultCost({ cpu: 2, memory: "4Gi", pods: 110 })).toBe(28);
    expect(computeDefaultCost({ cpu: "8", memory: "32Gi", "nvidia.com/gpu": "1" })).toBe(10_144);
  });
});
