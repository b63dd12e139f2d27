import { join } from "node:path";
import { findStaleFiles } from "@nodeyard/config/generate";
import { BRIDGE_SOURCE, resolveInRepository, run, runGo } from "@nodeyard/lab";
import { getErrorMessage } from "@nodeyard/types";
import { getNpmProgram } from "./build.ts";

const CHECKS: Record<string, () => Promise<unknown>> = {
  formatting: () => run(getNpmProgram("prettier"), ["--check", "--log-level=warn", "."]),
  lint: () => run(getNpmProgram("oxlint"), ["--type-aware", "--deny-warnings"]),
  types: () => run(getNpmProgram("tsc"), ["--project", "tsconfig.source.json"]),
  "go vet": () => runGo(BRIDGE_SOURCE, "vet", "./..."),
  async "Go formatting"() {
    const gofmt = join((await runGo(BRIDGE_SOURCE, "env", "GOROOT")).trim(), "bin/gofmt");
    const unformatted = await run(gofmt, ["-l", BRIDGE_SOURCE]);
    if (unformatted) throw new Error(`Run gofmt -w on:\n${unformatted}`);
  },
  "generated files"() {
    const stale = findStaleFiles(resolveInRepository());
    const problem = `These are out of date. Run \`npm run generate\`.\n${stale.join("\n")}`;
    return stale.length === 0 ? Promise.resolve() : Promise.reject(new Error(problem));
  },
};

/** Runs every check, so that one run shows all that is wrong. */
export async function check(): Promise<void> {
  process.stderr.write(`Checking ${Object.keys(CHECKS).join(", ")}. The first go vet takes a few minutes.\n`);
  const outcomes = Object.entries(CHECKS).map(async ([name, task]) => {
    try {
      await task();
      process.stderr.write(`  passed: ${name}\n`);
      return [];
    } catch (error) {
      return [`Failed: ${name}\n${getErrorMessage(error)}`];
    }
  });
  const failures = (await Promise.all(outcomes)).flat();
  if (failures.length > 0) throw new Error(failures.join("\n\n"));
}
