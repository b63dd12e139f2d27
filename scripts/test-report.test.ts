import { expect, it } from "vitest";
import { findGaps } from "./test-report.ts";

const REAL = "the charts uninstall in the manual's order, and never block a pod";
const report = (tests: Record<string, string>) => ({
  testResults: [{ assertionResults: Object.entries(tests).map(([fullName, status]) => ({ fullName, status })) }],
});

it("finds a skipped test, and a run without real machines", () => {
  expect(findGaps(report({ [REAL]: "passed", other: "passed" }))).toEqual([]);
  expect(findGaps(report({ [REAL]: "passed", other: "skipped" }))).toEqual(["skipped: other"]);
  expect(findGaps(report({ other: "passed" }))).toEqual([`not run: ${REAL}`]);
});
