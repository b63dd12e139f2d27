// fast-check's arbitraries that several packages' tests use.
import type { Requirement } from "@nodeyard/types";
import fc from "fast-check";

// Few keys and values, so that selectors often match labels.
const key = fc.constantFrom("pool", "size", "example.org/zone");
const value = fc.constantFrom("a", "b", "", "1", "10");

export const labels = fc.dictionary(key, value, { noNullPrototype: true });

/** What a Kubernetes label selector can hold. */
export const setRequirement = fc.oneof(
  fc
    .tuple(key, fc.constantFrom("In", "In", "NotIn"), fc.uniqueArray(value, { minLength: 1, maxLength: 3 }))
    .map(([name, operator, values]): Requirement => ({ key: name, operator, values })),
  fc
    .tuple(key, fc.constantFrom("Exists", "DoesNotExist"))
    .map(([name, operator]): Requirement => ({ key: name, operator })),
);

export const requirement = fc.oneof(
  { weight: 4, arbitrary: setRequirement },
  {
    weight: 1,
    arbitrary: fc
      .tuple(key, fc.constantFrom("Gt", "Lt"), fc.nat(11))
      .map(([name, operator, n]): Requirement => ({ key: name, operator, values: [String(n)] })),
  },
);

export const selector = fc.array(requirement, { maxLength: 3 });

const NOISE = ["", " ", "\n", "\0", "é", "\ud800", "__proto__", "constructor", "9".repeat(70)];

/** Text made of a syntax's own tokens, with some noise. Nearly valid text finds more bugs than random text does. */
export function joinTokens(tokens: string[], maxLength = 6) {
  const token = fc.oneof(
    { weight: 12, arbitrary: fc.constantFrom(...tokens) },
    { weight: 1, arbitrary: fc.constantFrom(...NOISE) },
  );
  return fc.array(token, { maxLength, size: "max" }).map((parts) => parts.join(""));
}
