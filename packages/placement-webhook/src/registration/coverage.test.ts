import { policyOf } from "@nodeyard/config/placement-webhook";
import { matchesSelector, parseSelector, type Selector } from "@nodeyard/types";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { labels, setRequirement } from "../../../../e2e/support/arbitraries.ts";
import { coveragesOf } from "./coverage.ts";

const selecting = (namespaceSelector: Selector) => policyOf("p", "p", { namespaceSelector });
const many = (selectorFor: (n: number) => string) =>
  Array.from({ length: 1000 }, (_, n) => selecting(parseSelector(selectorFor(n))));

describe("the webhook's coverage", () => {
  it("never misses a governed namespace, and takes in no other unless it says so", () => {
    const selectors = fc.array(fc.array(setRequirement, { minLength: 1, maxLength: 3 }), {
      maxLength: 40,
      size: "max",
    });
    fc.assert(
      fc.property(selectors, labels, (written, namespace) => {
        const { coverages, isExact } = coveragesOf(written.map(selecting));
        const isGoverned = written.some((selector) => matchesSelector(selector, namespace));
        const isCovered = coverages.some(({ namespaces }) => matchesSelector(namespaces, namespace));
        expect(isCovered).toBe(isGoverned || (!isExact && isCovered));
        expect(coverages.length).toBeLessThanOrEqual(24);
      }),
    );
  });

  it("is one exact entry for a thousand policies that differ in a name or in one value", () => {
    const named = Array.from({ length: 1000 }, (_, n) => policyOf("p", "p", { namespaces: [`team-${n}`] }));
    expect(coveragesOf(named)).toMatchObject({ isExact: true, coverages: { length: 1 } });
    expect(coveragesOf(many((n) => `team=${n},env=prod`))).toMatchObject({ isExact: true, coverages: { length: 1 } });
  });

  it("widens to one term of each selector, and only then to everything", () => {
    const { coverages, isExact } = coveragesOf(many((n) => `a=${n},b=${n}`));
    expect([isExact, coverages.map(({ namespaces }) => namespaces.map(({ key }) => key))]).toEqual([false, [["a"]]]);
    expect(coveragesOf(many((n) => `key-${n}=x`)).coverages).toEqual([{ namespaces: [], onlyVClusterPods: false }]);
  });
});
