import { existsSync } from "node:fs";
import { buildBridge, BUILT_BRIDGE, resolveInRepository, run, type SetupTask } from "@nodeyard/lab";

export function getNpmProgram(name: string): string {
  return resolveInRepository("node_modules/.bin", name);
}

export function createBundleTask(): SetupTask {
  const turbo = ["run", "build", "--output-logs=errors-only", "--cache-dir=.turbo/cache"];
  return {
    title: "the bundles",
    cpuSeconds: 5,
    run: () => run(getNpmProgram("turbo"), turbo, { env: { TURBO_TELEMETRY_DISABLED: "1" } }),
  };
}

export function listBuildTasks(): SetupTask[] {
  // Go's own cache knows best what is out of date, so turbo is left out of it.
  const bridge = {
    title: "Karpenter",
    cpuSeconds: existsSync(BUILT_BRIDGE) ? 5 : 260,
    run: () => buildBridge(BUILT_BRIDGE),
  };
  return [createBundleTask(), bridge];
}
