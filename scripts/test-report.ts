/** The part of vitest's JSON report that CI reads. */
export interface TestReport {
  testResults: { assertionResults: { fullName: string; status: string }[] }[];
}

/** It runs only with real machines, and only with --all. */
const REAL_TIER_TEST = "the charts uninstall in the manual's order, and never block a pod";

/** A run in which nothing failed can still have proved too little. */
export function findGaps({ testResults }: TestReport): string[] {
  const tests = testResults.flatMap(({ assertionResults }) => assertionResults);
  const gaps = tests
    .filter(({ status }) => status !== "passed")
    .map(({ fullName, status }) => `${status}: ${fullName}`);
  return tests.some(({ fullName }) => fullName === REAL_TIER_TEST) ? gaps : [...gaps, `not run: ${REAL_TIER_TEST}`];
}
