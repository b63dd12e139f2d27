import { describe, expect, it } from "vitest";
import { coversToleration, isSameToleration, parseToleration } from "./toleration.ts";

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

  it("is refused with a misspelt effect", () => {
    expect(() => parseToleration("k=v:NoShedule")).toThrow("Use one of NoSchedule, PreferNoSchedule, NoExecute");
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
    const lasting = (tolerationSeconds?: number) => ({ key: "k", effect: "NoExecute", tolerationSeconds });
    expect([30, 60, 61, undefined].map((seconds) => coversToleration(lasting(60), lasting(seconds)))).toEqual([
      true,
      true,
      false,
      false,
    ]);
  });
});
