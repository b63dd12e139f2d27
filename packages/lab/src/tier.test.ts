import { afterEach, expect, it, vi } from "vitest";
import { chooseTier } from "./tier.ts";

afterEach(() => void vi.unstubAllEnvs());

it("falls back to simulated machines, unless real ones are demanded", async () => {
  vi.stubEnv("PATH", "");
  vi.stubEnv("NODEYARD_LAB_TIER", "");
  expect(await chooseTier()).toEqual({ tier: "simulated", reason: expect.stringContaining("real ones need") });
  vi.stubEnv("NODEYARD_LAB_TIER", "real");
  await expect(chooseTier()).rejects.toThrow("NODEYARD_LAB_TIER asks for real machines, but real ones need");
});
