import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { KeyedLock } from "@nodeyard/kube";
import { getErrorMessage } from "@nodeyard/types";
import { resolveInRepository } from "../repository.ts";
import { ensureCached, isCached } from "./cache.ts";
import { findProgram, run } from "./run.ts";
import type { SetupTask } from "./setup-tasks.ts";

/** Karpenter needs a newer Go than most machines have. Any Go from 1.21 on fetches this one by itself. */
const TOOLCHAIN = "go1.27.3";

/** The flags are part of the key of Go's cache, so every command has the same, and nothing is compiled twice. */
const ENVIRONMENT = { GOTOOLCHAIN: TOOLCHAIN, CGO_ENABLED: "0", GOFLAGS: "-trimpath -buildvcs=false", GOWORK: "off" };

/** With fewer garbage collections, the compiler needs about a tenth less time. */
const COMPILER_GC = { GOGC: "400", GOMEMLIMIT: "2GiB" };

let toolchain: Promise<void> | undefined;

export function runGo(directory: string, ...args: string[]): Promise<string> {
  return runGoWith({}, directory, ...args);
}

export async function runGoWith(env: NodeJS.ProcessEnv, directory: string, ...args: string[]): Promise<string> {
  await (toolchain ??= fetchToolchain());
  return run("go", args, { cwd: directory, env: { ...ENVIRONMENT, ...COMPILER_GC, ...env } });
}

async function fetchToolchain(): Promise<void> {
  if (!findProgram("go")) throw new Error("Go cannot be found. Install Go 1.21 or later, and put it on PATH.");
  const version = await run("go", ["env", "GOVERSION"], { env: ENVIRONMENT }).catch(getErrorMessage);
  if (version.trim() === TOOLCHAIN) return;
  throw new Error(`${TOOLCHAIN} is unavailable. It needs Go 1.21 or later, and a GOPROXY that answers.\n${version}`);
}

/** A program that is built from a module in packages/lab/tools, which pins it. */
export interface GoTool {
  name: string;
  /** Default: the tool's name. */
  module?: string;
  /** Its package. One of the module's own starts with a dot. */
  main: string;
  cpuSeconds: number;
  /** For `go build`. With flags for the compiler, it shares nothing in Go's cache with the other tools. */
  flags?: string[];
  /** Another module with the same versions of its libraries. Their builds take turns. */
  sharesWith?: string;
  /** Adds files beside the program. */
  addFiles?: (directory: string) => Promise<void>;
}

/** Packaged builds of etcd are too old for the API server's watch-lists. */
export const ETCD: GoTool = { name: "etcd", main: "go.etcd.io/etcd/server/v3", cpuSeconds: 80 };
export const ETCDUTL: GoTool = { name: "etcdutl", module: "etcd", main: "go.etcd.io/etcd/etcdutl/v3", cpuSeconds: 5 };
export const METRICS_SERVER: GoTool = {
  name: "metrics-server",
  main: "sigs.k8s.io/metrics-server/cmd/metrics-server",
  cpuSeconds: 200,
  // Its libraries are of other versions than Karpenter's, and it does little work. Inlining is a third of its build.
  flags: ["-gcflags=all=-l"],
};

const KONNECTIVITY = "sigs.k8s.io/apiserver-network-proxy/cmd";

/** The module that has the same Kubernetes libraries as Karpenter's bridge. */
export const ADD_ONS_MODULE = "add-ons";

function defineAddOn(name: string, main: string, cpuSeconds: number): GoTool {
  return { name, module: ADD_ONS_MODULE, main, cpuSeconds };
}

export const ADD_ONS = {
  coreDns: defineAddOn("coredns", "./coredns", 40),
  proxyServer: defineAddOn("proxy-server", `${KONNECTIVITY}/server`, 10),
  proxyAgent: defineAddOn("proxy-agent", `${KONNECTIVITY}/agent`, 5),
  localPath: defineAddOn("local-path-provisioner", "github.com/rancher/local-path-provisioner", 5),
  flanneld: defineAddOn("flanneld", "./flanneld", 1),
  flannelPlugin: defineAddOn("flannel-plugin", "./flannel-plugin", 1),
};

export function getModuleDirectory(module: string): string {
  return resolveInRepository("packages/lab/tools", module);
}

function getEntryName({ name, module = name, main }: GoTool): string {
  const directory = getModuleDirectory(module);
  const sources = main.startsWith(".") ? readdirSync(join(directory, main)).map((file) => join(main, file)) : [];
  const hash = createHash("sha256");
  for (const file of ["go.mod", ...sources.sort()]) hash.update(readFileSync(join(directory, file)));
  return `${name}-${hash.digest("hex").slice(0, 8)}`;
}

/** Two builds at once would each compile what they share. So those with a module's libraries take turns. */
export const moduleLock = new KeyedLock();

/** `platform` has GOOS and GOARCH, if it is not this computer's. */
export function compileGoTool(tool: GoTool, target: string, platform: NodeJS.ProcessEnv = {}): Promise<string> {
  const { name, module = name, main, flags = [] } = tool;
  return moduleLock.hold(tool.sharesWith ?? module, () =>
    runGoWith(platform, getModuleDirectory(module), "build", "-ldflags=-s -w", ...flags, "-o", target, main),
  );
}

export async function buildGoTool(tool: GoTool): Promise<string> {
  const directory = await ensureCached(getEntryName(tool), async (target) => {
    await compileGoTool(tool, join(target, tool.name));
    await tool.addFiles?.(target);
  });
  return join(directory, tool.name);
}

export function listGoToolTasks(tool: GoTool): SetupTask[] {
  return isCached(getEntryName(tool))
    ? []
    : [{ title: tool.name, cpuSeconds: tool.cpuSeconds, run: () => buildGoTool(tool) }];
}
