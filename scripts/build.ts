import { existsSync } from "node:fs";
import { buildBridge, BUILT_BRIDGE, type Chore, inRepository, run } from "@nodeyard/lab";

export function npmProgram(name: string): string {
  return inRepository("node_modules/.bin", name);
}

export function bundleChore(): Chore {
  const turbo = ["run", "build", "--output-logs=errors-only", "--cache-dir=.turbo/cache"];
  return {
    title: "the bundles",
    cpuSeconds: 5,
    run: () => run(npmProgram("turbo"), turbo, { env: { TURBO_TELEMETRY_DISABLED: "1" } }),
  };
}

export function buildChores(): Chore[] {
  // Go's own cache knows best what is out of date, so turbo is left out of it.
  const bridge = {
    title: "Karpenter",
    cpuSeconds: existsSync(BUILT_BRIDGE) ? 5 : 260,
    run: () => buildBridge(BUILT_BRIDGE),
  };
  return [bundleChore(), bridge];
}
