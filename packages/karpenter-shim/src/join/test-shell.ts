// Runs the join script's functions in a real shell, in a temporary folder, against servers on loopback.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import type { AddressInfo, Server } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { buildSettings } from "../test-fixtures.ts";
import { defineCheckVariables } from "./checks.ts";
import { defineDownloadSettings } from "./downloads.ts";
import type { JoinOptions } from "./plan.ts";
import { renderFunctions } from "./script.ts";

export const TOKEN = "abcdef.0123456789abcdef";
/** Its first label is too long, so the lookup fails before any DNS server is asked. */
export const UNKNOWN_HOST = `${"a".repeat(64)}.invalid`;

export function createRoot(): string {
  const root = mkdtempSync(join(tmpdir(), "join-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  mkdirSync(join(root, "dev"));
  return root;
}

/** Resolves with `host:port`. */
export async function listen(server: Server): Promise<string> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

export interface ScriptOptions extends Partial<Pick<JoinOptions, "endpoint" | "publishedEndpoint" | "caHashes">> {
  config?: object;
  root?: string;
}

export function buildJoinOptions({ config, ...target }: Omit<ScriptOptions, "root">): JoinOptions {
  const settings = buildSettings({}, config);
  return {
    endpoint: `${UNKNOWN_HOST}:6443`,
    caHashes: [],
    cluster: "uid",
    version: "v1.34.3",
    ...target,
    settings,
    pool: "pool",
    nodeName: "m",
    providerId: "nodeyard://team/m",
    token: TOKEN,
    instanceType: { name: "small", maxPods: 110, kubeReserved: {} },
  };
}

/** The machine's paths lie under `root`, and a sleep takes a moment. `lines` grows while the script runs. */
export function startScript(
  commands: string[],
  { config, root = createRoot(), ...target }: ScriptOptions = {},
): { lines: () => string[]; status: Promise<number> } {
  const options = buildJoinOptions({ config, ...target });
  const functions = renderFunctions(options, { files: [], startDownloads: [], install: [], join: [] }).replaceAll(
    /(?<!\w)\/(var\/lib|etc|sys|run)\/|\/dev\/(?=\$)/g,
    `${root}$&`,
  );
  const variables = [defineCheckVariables(options), defineDownloadSettings(options.settings.join.install)];
  const script = [...variables, functions, "sleep() { command sleep 0.05; }", ...commands].join("\n");
  const env = { PATH: process.env.PATH, no_proxy: "*" };
  // A check's request can outlive the script, and writes under `root`. It inherits the last pipe, so "close" waits for it.
  const child = spawn("sh", ["-euc", script], { cwd: root, env, stdio: ["ignore", "ignore", "pipe", "pipe"] });
  const status = once(child, "close").then(([code]) => code as number);
  onTestFinished(async () => {
    child.kill("SIGKILL");
    await status;
  });
  let output = "";
  child.stderr?.on("data", (chunk: Buffer) => (output += chunk.toString()));
  return { lines: () => output.split("\n").slice(0, -1), status };
}

export async function runScript(
  commands: string[],
  options?: ScriptOptions,
): Promise<{ lines: string[]; status: number }> {
  const script = startScript(commands, options);
  return { status: await script.status, lines: script.lines() };
}
