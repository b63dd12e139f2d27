import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { parseDuration } from "./duration.ts";

describe("parseDuration", () => {
  it.each([
    ["0s", 0],
    ["250ms", 250],
    ["90s", 90_000],
    ["1.5m", 90_000],
    ["1h30m", 5_400_000],
    ["30m1h", 5_400_000],
    ["1m1ms", 60_001],
    ["720h", 2_592_000_000],
  ])("reads %s as %i ms", (text, milliseconds) => expect(parseDuration(text)).toBe(milliseconds));

  it.each(["", "30", "1d", "-1s", "1h 30m", "1H", "s", "1.s", "1h30", "1e3s"])("rejects %j", (text) => {
    expect(() => parseDuration(text)).toThrow(`"${text}" is not a duration.`);
  });

  it("agrees with Date on the time since the epoch", () => {
    fc.assert(
      fc.property(fc.nat(100_000), fc.nat(200), fc.nat(200), fc.nat(5000), (h, m, s, ms) => {
        expect(parseDuration(`${h}h${m}m${s}s${ms}ms`)).toBe(Date.UTC(1970, 0, 1, h, m, s, ms));
      }),
    );
  });
});
