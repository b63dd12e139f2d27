// A law for every parser: any text is either parsed into a valid value, or rejected with a message that has a fix.
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { joinTokens } from "../../../e2e/support/arbitraries.ts";
import { parseDuration } from "./duration.ts";
import { isLabelKey, isLabelValue } from "./names.ts";
import { formatQuantity, parseQuantity } from "./quantity.ts";
import { formatSelector, parseSelector } from "./selector.ts";
import { formatToleration, parseToleration } from "./toleration.ts";

const RUNS = 1500;

/** Both outcomes must be common, or the test would prove little. */
function fuzz<T>(tokens: string[], parse: (text: string) => T, check: (value: T) => void) {
  const outcomes = { parsed: 0, rejected: 0 };
  const property = fc.property(joinTokens(tokens), (text) => {
    let value: T;
    try {
      value = parse(text);
    } catch (error) {
      outcomes.rejected++;
      // A TypeError or a SyntaxError would be an accident.
      return /^Error: [^]*\. [A-Z][^]*[.?]$/.test(String(error));
    }
    outcomes.parsed++;
    check(value);
    return true;
  });
  fc.assert(property, { numRuns: RUNS });
  expect(Math.min(outcomes.parsed, outcomes.rejected)).toBeGreaterThan(RUNS / 30);
}

describe("any text is parsed, or rejected with a fix", () => {
  it("as a quantity", () =>
    fuzz(["0", "1", "16", ".", "-", "+", "e", "E", "3", "m", "M", "Gi", "B", "n"], parseQuantity, (amount) => {
      if (formatQuantity(amount).length <= 64) expect(parseQuantity(formatQuantity(amount))).toBe(amount);
    }));

  it("as a selector", () =>
    fuzz(
      ["a", "b.c/d", "=", "==", "!=", "!", " in ", " notin ", "(", ")", "(x,y)", ",", ">", "<", "1", "-"],
      parseSelector,
      (selector) => {
        expect(selector.filter(({ key, values = [] }) => !isLabelKey(key) || !values.every(isLabelValue))).toEqual([]);
        expect(parseSelector(formatSelector(selector))).toEqual(selector);
      },
    ));

  it("as a toleration", () =>
    fuzz(["a", "b.c/d", "=", ":", ":NoSchedule", ":NoExecute", "*", "1", "-"], parseToleration, (toleration) => {
      expect([isLabelKey(toleration.key ?? "a"), isLabelValue(toleration.value ?? "")]).toEqual([true, true]);
      expect(parseToleration(formatToleration(toleration))).toEqual(toleration);
    }));

  it("as a duration", () =>
    fuzz(["1", "30s", "5m", "1.5h", "2ms", ".", "s", "m", "d", "-"], parseDuration, (milliseconds) => {
      expect(milliseconds).toBeGreaterThanOrEqual(0);
    }));
});
