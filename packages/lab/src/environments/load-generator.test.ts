import { expect, it } from "vitest";
import { createRandom } from "./load-generator.ts";

it("is the minimal standard generator, whose 10,000th state C++ specifies", () => {
  const random = createRandom(0);
  expect(Math.round(Array.from({ length: 10_000 }, random).at(-1)! * 2_147_483_647)).toBe(399_268_537);
});
