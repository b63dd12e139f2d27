// Text that is nearly right finds more than random text does, so it is put together from each syntax's own pieces.
import fc from "fast-check";
import { expect, it } from "vitest";
import * as field from "./fields.ts";
import { isLabelKey, isLabelValue } from "./names.ts";
import { formatQuantity, parseQuantity } from "./quantity.ts";
import { formatSelector, parseSelector } from "./selector.ts";
import { formatToleration, parseToleration } from "./toleration.ts";

const NOISE = ["", " ", "\n", "\0", "é", "\ud800", "__proto__", "constructor", "9".repeat(70)];
const textOf = (...pieces: string[]) =>
  fc
    .array(
      fc.oneof(
        { weight: 12, arbitrary: fc.constantFrom(...pieces) },
        { weight: 1, arbitrary: fc.constantFrom(...NOISE) },
      ),
      { maxLength: 6 },
    )
    .map((parts) => parts.join(""));

/** Each text is read and passes `check`, or is refused with a plain Error that ends in a mend. Both must be common. */
function fuzz<T>(texts: fc.Arbitrary<string>, parse: (text: string) => T, check: (value: T) => void) {
  const outcomes = { read: 0, refused: 0 };
  const property = fc.property(texts, (text) => {
    let value: T;
    try {
      value = parse(text);
    } catch (error) {
      outcomes.refused++;
      expect([(error as Error).name, (error as Error).message]).toEqual([
        "Error",
        expect.stringMatching(/\. [A-Z][^]*[.?]$/),
      ]);
      return;
    }
    outcomes.read++;
    check(value);
  });
  fc.assert(property, { numRuns: 5000 });
  expect(Math.min(outcomes.read, outcomes.refused)).toBeGreaterThan(250);
}

it("quantities", () =>
  fuzz(textOf("0", "1", "16", ".", "-", "+", "e", "E", "3", "m", "M", "Gi", "B", "n"), parseQuantity, (amount) => {
    if (formatQuantity(amount).length <= 64) expect(parseQuantity(formatQuantity(amount))).toBe(amount);
  }));

it("selectors", () =>
  fuzz(
    textOf("a", "b.c/d", "=", "==", "!=", "!", " in ", " notin ", "(", ")", "(x,y)", ",", ">", "<", "1", "-"),
    parseSelector,
    (selector) => {
      expect(selector.filter(({ key, values = [] }) => !isLabelKey(key) || !values.every(isLabelValue))).toEqual([]);
      expect(parseSelector(formatSelector(selector))).toEqual(selector);
    },
  ));

it("tolerations", () =>
  fuzz(textOf("a", "b.c/d", "=", ":", ":NoSchedule", ":NoExecute", "*", "1", "-"), parseToleration, (toleration) => {
    expect([isLabelKey(toleration.key ?? "a"), isLabelValue(toleration.value ?? "")]).toEqual([true, true]);
    expect(parseToleration(formatToleration(toleration))).toEqual(toleration);
  }));

it.each([
  ["16GB", "Did you mean 16Gi?"],
  ["16m", "Did you mean 16Mi?"],
  [16, "Did you mean 16Gi?"],
  [2048, "Did you mean 2048Mi?"],
])("memory: %s gets a suggestion", (memory, suggestion) => {
  expect(field.resources.safeParse({ cpu: "16m", memory }).error?.issues).toMatchObject([
    { path: ["memory"], message: expect.stringContaining(suggestion) },
  ]);
});
