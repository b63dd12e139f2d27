import { chooseTier } from "@nodeyard/lab";
import { afterEach, expect, it, vi } from "vitest";
import { findGaps } from "./test-report.ts";

const REAL = "the charts uninstall in the manual's order, and never block a pod";
const report = (tests: Record<string, string>) => ({
  testResults: [{ assertionResults: Object.entries(tests).map(([fullName, status]) => ({ fullName, status })) }],
});

afterEach(() => void vi.unstubAllEnvs());

it("finds a skipped test, and a run without real machines", () => {
  expect(findGaps(report({ [REAL]: "passed", other: "passed" }))).toEqual([]);
  expect(findGaps(report({ [REAL]: "passed", other: "skipped" }))).toEqual(["skipped: other"]);
  expect(findGaps(report({ other: "passed" }))).toEqual([`not run: ${REAL}`]);
});

it("falls back to simulated machines, unless real ones are demanded", async () => {
  vi.stubEnv("PATH", "");
  vi.stubEnv("NODEYARD_LAB_TIER", "");
  expect(await chooseTier()).toEqual({ tier: "simulated", reason: expect.stringContaining("real ones need") });
  vi.stubEnv("NODEYARD_LAB_TIER", "real");
  await expect(chooseTier()).rejects.toThrow("NODEYARD_LAB_TIER asks for real machines, but real ones need");
});
