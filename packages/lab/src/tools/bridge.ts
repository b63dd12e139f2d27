import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { resolveInRepository } from "../repository.ts";
import { ensureCached, getEntryPath, isCached } from "./cache.ts";
import { ADD_ONS_MODULE, moduleLock, runGoWith } from "./go.ts";
import type { SetupTask } from "./setup-tasks.ts";

export const BRIDGE_SOURCE = resolveInRepository("packages/karpenter-shim/bridge");
/** Where `npm run build` puts it, and the shim looks. */
export const BUILT_BRIDGE = resolveInRepository("packages/karpenter-shim/dist/bridge");

export function buildBridge(target: string, platform: NodeJS.ProcessEnv = {}): Promise<string> {
  return moduleLock.hold(ADD_ONS_MODULE, () =>
    runGoWith(platform, BRIDGE_SOURCE, "build", "-ldflags=-s -w", "-o", target, "."),
  );
}

function computeEntryName(): string {
  const hash = createHash("sha256");
  for (const file of readdirSync(BRIDGE_SOURCE).sort()) hash.update(readFileSync(join(BRIDGE_SOURCE, file)));
  return `bridge-${hash.digest("hex").slice(0, 8)}`;
}

/** An installed package brings only the bridge's source, and its folder may be read-only. So that one is built into the cache. */
export function getBridgePath(): string {
  return existsSync(BUILT_BRIDGE) ? BUILT_BRIDGE : join(getEntryPath(computeEntryName()), "bridge");
}

export function listBridgeTasks(): SetupTask[] {
  if (existsSync(BUILT_BRIDGE) || isCached(computeEntryName())) return [];
  const fill = (directory: string): Promise<unknown> => buildBridge(join(directory, "bridge"));
  return [{ title: "Karpenter", cpuSeconds: 260, run: () => ensureCached(computeEntryName(), fill) }];
}
