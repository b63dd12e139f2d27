import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { labels, requirement, selector } from "../../../e2e/support/arbitraries.ts";
import * as field from "./fields.ts";
import { formatSelector, matchesSelector, parseSelector } from "./selector.ts";

describe("a selector", () => {
  it("is read in all of kubectl's forms", () => {
    expect(parseSelector("a=1, b == 2,c!=3,d in (x, y),e notin(z),f,!g,h>4,i<5,j=")).toEqual([
      { key: "a", operator: "In", values: ["1"] },
      { key: "b", operator: "In", values: ["2"] },
      { key: "c", operator: "NotIn", values: ["3"] },
      { key: "d", operator: "In", values: ["x", "y"] },
      { key: "e", operator: "NotIn", values: ["z"] },
      { key: "f", operator: "Exists" },
      { key: "g", operator: "DoesNotExist" },
      { key: "h", operator: "Gt", values: ["4"] },
      { key: "i", operator: "Lt", values: ["5"] },
      { key: "j", operator: "In", values: [""] },
    ]);
  });

  it("survives formatting and reading back", () => {
    fc.assert(fc.property(selector, (value) => void expect(parseSelector(formatSelector(value))).toEqual(value)));
  });

  it("matches when all its parts do", () => {
    fc.assert(
      fc.property(selector, selector, labels, (a, b, set) => {
        expect(matchesSelector([...a, ...b], set)).toBe(matchesSelector(a, set) && matchesSelector(b, set));
      }),
    );
  });

  it("has notin as the opposite of in, also for a missing label", () => {
    fc.assert(
      fc.property(requirement, labels, ({ key, values }, set) => {
        const matches = (operator: "In" | "NotIn") => matchesSelector([{ key, operator, values }], set);
        expect(matches("NotIn")).toBe(!matches("In"));
      }),
    );
  });

  it.each([
    ["", {}, true],
    ["a=1", { a: "1" }, true],
    ["a=", {}, false],
    ["a=", { a: "" }, true],
    ["a!=1", {}, true],
    ["a", { a: "" }, true],
    ["!a", { a: "" }, false],
    ["a>9", { a: "10" }, true],
    ["a>9", { a: "9" }, false],
    ["a<9", { a: "9" }, false],
    ["a<9", { a: "x" }, false],
    ["a<9", { a: "" }, false],
    ["a<9", {}, false],
    ["a>9007199254740992", { a: "9007199254740993" }, true],
    ["a>1", { a: "9223372036854775808" }, false],
  ])("%j matches %j: %s", (text, set, expected) => expect(matchesSelector(parseSelector(text), set)).toBe(expected));

  it.each([
    ["Gte", [false, true, true]],
    ["Lte", [true, true, false]],
  ] as const)("has Karpenter's %s, which includes its bound", (operator, expected) => {
    expect(["1", "2", "3"].map((a) => matchesSelector([{ key: "a", operator, values: ["2"] }], { a }))).toEqual(
      expected,
    );
  });

  it("does not take a property of every object for a label", () => {
    expect(matchesSelector(parseSelector("constructor"), {})).toBe(false);
  });

  it.each([
    ["pool: a", "is not a selector term"],
    ["a=b,", "is not a selector term"],
    ["a in (b", "is not a selector term"],
    ["a>b", "Only whole numbers"],
    ["a/b/c=d", "is not a label key"],
    ["a=-b", "is not a label value"],
  ])("refuses %s", (text, message) => expect(() => parseSelector(text)).toThrow(message));

  it.each([
    "pool=a,gpu=true",
    { pool: "a", gpu: true },
    { matchLabels: { pool: "a" }, matchExpressions: [{ key: "gpu", operator: "In", values: [true] }] },
  ])("can be written in a config as %j", (written) => {
    expect(field.selector.parse(written)).toEqual(parseSelector("pool=a,gpu=true"));
  });
});
