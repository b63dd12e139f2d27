import { expect, it } from "vitest";
import { computeDigest } from "./digest.ts";

it("is the start of the SHA-256 of the JSON with sorted keys, as stored digests are", () => {
  // printf '{"a":[2,1],"b":{"c":null,"d":"x"}}' | sha256sum
  expect(computeDigest({ b: { d: "x", c: null }, a: [2, 1], unset: undefined })).toBe("3e838b8479d2eb57");
});

it.each([
  [
    [1, 2],
    [2, 1],
  ],
  [{ a: 1 }, { a: "1" }],
  [{ a: {} }, { a: [] }],
])("differs for %j and %j", (a, b) => expect(computeDigest(a)).not.toBe(computeDigest(b)));
