import { expect, it } from "vitest";
import { formatCauses, sanitizeReason } from "./unavailable-cause.ts";

it.each([
  ["OutOfStock", "OutOfStock"],
  [undefined, "Failed"],
  ["", "Failed"],
  ["rack7", "Failed"],
  ["host is down", "Failed"],
  ["Down\nhost", "Failed"],
  ["a".repeat(65), "Failed"],
])("shows the tenant the reason %j as %s", (reason, expected) => {
  expect(sanitizeReason(reason, "Failed")).toBe(expected);
});

it("formats a reason, a limit and an unknown cause", () => {
  expect(
    formatCauses([
      ["a", { reason: "NoImage" }],
      ["b", { limit: "cpu" }],
      ["c", undefined],
    ]),
  ).toBe("a: NoImage; b: the pool's limit on cpu is reached; c: no capacity");
});

it("lists at most five types", () => {
  const causes = new Map("a b c d e f".split(" ").map((name) => [name, { reason: "X" }]));
  expect(formatCauses(causes)).toBe("a: X; b: X; c: X; d: X; e: X");
});
