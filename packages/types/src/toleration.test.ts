import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { coversToleration, isSameToleration, parseToleration, TAINT_EFFECTS, tolerates } from "./toleration.ts";

describe("a toleration", () => {
  it.each([
    ["*", { operator: "Exists" }],
    ["k", { key: "k", operator: "Equal" }],
    ["k=v", { key: "k", operator: "Equal", value: "v" }],
    ["k:NoSchedule", { key: "k", operator: "Exists", effect: "NoSchedule" }],
    [":NoSchedule", { operator: "Exists", effect: "NoSchedule" }],
    ["k:", { key: "k", operator: "Exists" }],
    ["k=v:NoExecute", { key: "k", operator: "Equal", value: "v", effect: "NoExecute" }],
  ])("written %s means what it does in vCluster", (text, expected) => expect(parseToleration(text)).toEqual(expected));

  it.each([
    ["k=v:NoShedule", "Use one of NoSchedule, PreferNoSchedule, NoExecute"],
    ["", "is not a toleration"],
    [":", "is not a toleration"],
    ["=v", "is not a toleration"],
    ["k=v=w", "is not a toleration"],
    ["k k", "is not a label key"],
    ["k=-", "is not a label value"],
  ])("written %j is rejected", (text, message) => expect(() => parseToleration(text)).toThrow(message));

  it.each([
    ["*", true],
    [":NoSchedule", true],
    ["k:", true],
    ["k=v", true],
    ["k=v:NoSchedule", true],
    ["k", false],
    ["l:", false],
    ["k=v:NoExecute", false],
  ])("%s tolerates k=v:NoSchedule: %s", (text, expected) => {
    expect(tolerates(parseToleration(text), { key: "k", value: "v", effect: "NoSchedule" })).toBe(expected);
  });

  it("tolerates a taint even if only for a time", () => {
    const taint = { key: "k", effect: "NoExecute" };
    expect(tolerates({ ...taint, tolerationSeconds: 0 }, taint)).toBe(true);
  });

  it("covers another exactly when it tolerates every taint that the other does", () => {
    // With a key and a value that no toleration names, these stand for all taints.
    const taints = ["a", "b", "other"].flatMap((key) =>
      ["", "x", "other"].flatMap((value) => TAINT_EFFECTS.map((effect) => ({ key, value, effect }))),
    );
    const toleration = fc
      .tuple(fc.constantFrom("*", "a", "a=", "a=x", "b", "b=x"), fc.constantFrom("", ":NoSchedule", ":NoExecute"))
      .map(([subject, effect]) => parseToleration(subject + effect));
    fc.assert(
      fc.property(toleration, toleration, (wide, narrow) => {
        const isCovered = taints.every((taint) => !tolerates(narrow, taint) || tolerates(wide, taint));
        expect(coversToleration(wide, narrow)).toBe(isCovered);
      }),
    );
  });

  it("is the same with a default written out", () => {
    expect(isSameToleration({ key: "k" }, { key: "k", operator: "Equal", value: "" })).toBe(true);
    expect(isSameToleration({ key: "k" }, { key: "k", operator: "Exists" })).toBe(false);
  });

  it.each([
    ["*", "k=v:NoSchedule", true],
    ["k:NoSchedule", "k=v:NoSchedule", true],
    ["k=v", "k=v:NoExecute", true],
    ["k=v:NoSchedule", "k=v", false],
    ["k=v:NoSchedule", "k:NoSchedule", false],
    ["k=v:NoSchedule", "k=w:NoSchedule", false],
    ["k:NoSchedule", "*", false],
  ])("%s covering %s is %s", (wide, narrow, expected) => {
    expect(coversToleration(parseToleration(wide), parseToleration(narrow))).toBe(expected);
  });

  it("does not cover one that lasts longer", () => {
    const build = (tolerationSeconds?: number) => ({ key: "k", effect: "NoExecute", tolerationSeconds });
    expect([30, 60, 61, undefined].map((seconds) => coversToleration(build(60), build(seconds)))).toEqual([
      true,
      true,
      false,
      false,
    ]);
  });
});
