import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { findBundle, run } from "@nodeyard/lab";
import { getErrorMessage } from "@nodeyard/types";
import { onTestFinished } from "vitest";

export interface Result {
  code: number;
  out: string;
  err: string;
}

/** The real bundle, with none of the user's settings. */
export function nodeyard(
  args: string[],
  { env = {}, cwd }: { env?: NodeJS.ProcessEnv; cwd?: string } = {},
): Promise<Result> {
  const options = { cwd, env: { PATH: process.env.PATH, HOME: "/nonexistent", ...env }, maxBuffer: 1e8 };
  return new Promise((resolve) => {
    execFile(process.execPath, [findBundle("cli"), ...args], options, (error, out, err) =>
      resolve({ code: error ? Number(error.code ?? -1) : 0, out, err }),
    );
  });
}

export async function nodeyardJson(args: string[]) {
  const { code, out, err } = await nodeyard([...args, "-o", "json"]);
  if (code > 1 || !out) throw new Error(err);
  return JSON.parse(out);
}

/** A folder with these files, until the test ends. A path that ends in a slash is an empty folder. */
export function createFolder(files: Record<string, string | Buffer> = {}): string {
  const folder = mkdtempSync(join(tmpdir(), "files-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(join(folder, path.endsWith("/") ? path : dirname(path)), { recursive: true });
    if (!path.endsWith("/")) writeFileSync(join(folder, path), content);
  }
  return folder;
}

/** What a chart's Job would print. Empty if it allows the uninstall. */
export function runUninstallCheck(service: string, flags: string[]): Promise<string> {
  return run(process.execPath, [findBundle(service), "before-uninstall", ...flags]).then(() => "", getErrorMessage);
}

/** npm passes its own settings down to the scripts that it runs, and they would affect these installs. */
const NPM_ENV = Object.fromEntries(
  Object.keys(process.env)
    .filter((name) => /^npm_(package|lifecycle|config_(local_prefix|loglevel))/.test(name))
    .map((name) => [name, undefined]),
);
export const npm = (cwd: string, ...args: string[]) =>
  run("npm", [...args, "--no-audit", "--no-fund", "--prefer-offline"], { cwd, env: NPM_ENV });
