import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { getErrorMessage } from "@nodeyard/types";
import { resolveInRepository } from "../repository.ts";
import { ensureCached, isCached } from "./cache.ts";
import { findProgram, run } from "./run.ts";
import type { SetupTask } from "./setup-tasks.ts";

/** Karpenter needs a newer Go than most machines have. Any Go from 1.21 on fetches this one by itself. */
const TOOLCHAIN = "go1.27.3";

/** The flags are part of the key of Go's cache, so every command has the same, and nothing is compiled twice. */
const ENVIRONMENT = { GOTOOLCHAIN: TOOLCHAIN, CGO_ENABLED: "0", GOFLAGS: "-trimpath -buildvcs=false", GOWORK: "off" };

let toolchain: Promise<void> | undefined;

export function runGo(directory: string, ...args: string[]): Promise<string> {
  return runGoWith({}, directory, ...args);
}

export async function runGoWith(env: NodeJS.ProcessEnv, directory: string, ...args: string[]): Promise<string> {
  await (toolchain ??= fetchToolchain());
  return run("go", args, { cwd: directory, env: { ...ENVIRONMENT, ...env } });
}

async function fetchToolchain(): Promise<void> {
  if (!findProgram("go")) throw new Error("Go cannot be found. Install Go 1.21 or later, and put it on PATH.");
  const version = await run("go", ["env", "GOVERSION"], { env: ENVIRONMENT }).catch(getErrorMessage);
  if (version.trim() === TOOLCHAIN) return;
  throw new Error(`${TOOLCHAIN} is unavailable. It needs Go 1.21 or later, and a GOPROXY that answers.\n${version}`);
}

/** A program that is built from the module of its name in packages/lab/tools, which pins it. */
export interface GoTool {
  name: string;
  main: string;
  cpuSeconds: number;
}

/** Packaged builds of etcd are too old for the API server's watch-lists. */
export const ETCD: GoTool = { name: "etcd", main: "go.etcd.io/etcd/server/v3", cpuSeconds: 80 };
export const METRICS_SERVER: GoTool = {
  name: "metrics-server",
  main: "sigs.k8s.io/metrics-server/cmd/metrics-server",
  cpuSeconds: 300,
};

function getEntryName({ name }: GoTool): string {
  const pins = readFileSync(resolveInRepository("packages/lab/tools", name, "go.mod"));
  return `${name}-${createHash("sha256").update(pins).digest("hex").slice(0, 8)}`;
}

export async function buildGoTool(tool: GoTool): Promise<string> {
  const { name, main } = tool;
  const directory = await ensureCached(getEntryName(tool), async (target) => {
    await runGo(
      resolveInRepository("packages/lab/tools", name),
      "build",
      "-ldflags=-s -w",
      "-o",
      join(target, name),
      main,
    );
  });
  return join(directory, name);
}

export function listGoToolTasks(tool: GoTool): SetupTask[] {
  return isCached(getEntryName(tool))
    ? []
    : [{ title: tool.name, cpuSeconds: tool.cpuSeconds, run: () => buildGoTool(tool) }];
}
