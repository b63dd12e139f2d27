import { chooseTier } from "@nodeyard/lab";
import type { TestContext } from "vitest";

export const bestTier = await chooseTier();

/** `.ci/run` requires the real tier, so there this skips nothing. */
export function requireRealMachines({ skip }: TestContext): void {
  skip(bestTier.tier !== "real", `machines are simulated, because ${bestTier.reason}`);
}
