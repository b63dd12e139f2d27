import { matchesSelector, parseSelector, type Selector } from "@nodeyard/types";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { labels, setRequirement } from "../../../../e2e/support/arbitraries.ts";
import { buildPolicy } from "../policy/policy.ts";
import { computeScopes } from "./scopes.ts";

const selecting = (namespaceSelector: Selector) => buildPolicy("p", "p", { namespaceSelector });
const many = (buildSelector: (n: number) => string) =>
  Array.from({ length: 1000 }, (_, n) => selecting(parseSelector(buildSelector(n))));

describe("the webhook's scopes", () => {
  it("never miss a governed namespace, and cover no other unless they are not exact", () => {
    const selectors = fc.array(fc.array(setRequirement, { minLength: 1, maxLength: 3 }), {
      maxLength: 40,
      size: "max",
    });
    fc.assert(
      fc.property(selectors, labels, (written, namespace) => {
        const { scopes, isExact } = computeScopes(written.map(selecting));
        const isGoverned = written.some((selector) => matchesSelector(selector, namespace));
        const isCovered = scopes.some(({ namespaces }) => matchesSelector(namespaces, namespace));
        expect(isCovered).toBe(isGoverned || (!isExact && isCovered));
        expect(scopes.length).toBeLessThanOrEqual(24);
      }),
    );
  });

  it("are one exact entry for a thousand policies that differ in a name or in one value", () => {
    const named = Array.from({ length: 1000 }, (_, n) => buildPolicy("p", "p", { namespaces: [`team-${n}`] }));
    expect(computeScopes(named)).toMatchObject({ isExact: true, scopes: { length: 1 } });
    expect(computeScopes(many((n) => `team=${n},env=prod`))).toMatchObject({ isExact: true, scopes: { length: 1 } });
  });

  it("widen to one term of each selector, and only then to everything", () => {
    const { scopes, isExact } = computeScopes(many((n) => `a=${n},b=${n}`));
    expect([isExact, scopes.map(({ namespaces }) => namespaces.map(({ key }) => key))]).toEqual([false, [["a"]]]);
    expect(computeScopes(many((n) => `key-${n}=x`)).scopes).toEqual([{ namespaces: [], onlyVClusterPods: false }]);
  });
});
