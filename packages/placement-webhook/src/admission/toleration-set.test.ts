import { coversToleration } from "@nodeyard/types";
import fc from "fast-check";
import { expect, it } from "vitest";
import { TolerationSet } from "./toleration-set.ts";

it("a set of tolerations covers what one of them does", () => {
  const toleration = fc.record(
    {
      key: fc.constantFrom("", "a", "b"),
      operator: fc.constantFrom("", "Equal", "Exists", "Other"),
      value: fc.constantFrom("", "x", "*"),
      effect: fc.constantFrom("", "NoSchedule", "NoExecute"),
      tolerationSeconds: fc.nat(2),
    },
    { requiredKeys: [] },
  );
  const property = fc.property(fc.array(toleration), toleration, (all, one) => {
    expect(new TolerationSet(all).covers(one)).toBe(all.some((wide) => coversToleration(wide, one)));
  });
  fc.assert(property, { numRuns: 5000 });
});
