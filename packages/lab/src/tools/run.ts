import { spawn } from "node:child_process";
import { once } from "node:events";
import { accessSync, constants, statSync } from "node:fs";
import { basename, delimiter, join } from "node:path";

export interface RunOptions {
  cwd?: string;
  /** Added to this process's environment. */
  env?: NodeJS.ProcessEnv;
  input?: string;
}

class ProgramFailed extends Error {
  override readonly name = "ProgramFailed";
}

/** Root's programs are often not on the PATH that `sudo` or a CI job gives. */
const SYSTEM_DIRECTORIES = ["/usr/sbin", "/sbin"];

export function findProgram(name: string, path = process.env.PATH ?? ""): string | undefined {
  const directories = [...path.split(delimiter), ...SYSTEM_DIRECTORIES].filter(Boolean);
  return directories.map((directory) => join(directory, name)).find(isExecutable);
}

function isExecutable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

/** The command, changed so that the kernel kills it when this process dies. Only Linux can. */
export function tieToParent(program: string, args: string[]): [string, string[]] {
  const setpriv = process.platform === "linux" ? findProgram("setpriv") : undefined;
  return setpriv ? [setpriv, ["--pdeathsig", "KILL", program, ...args]] : [program, args];
}

/** Resolves with the program's standard output. If it fails, the error holds the end of its output. */
export async function run(program: string, args: string[], { cwd, env, input }: RunOptions = {}): Promise<string> {
  const located = program.includes("/") ? program : (findProgram(program) ?? program);
  const child = spawn(...tieToParent(located, args), { cwd, env: { ...process.env, ...env } });
  let [stdout, everything] = ["", ""];
  child.stdout.setEncoding("utf8").on("data", (text: string) => {
    stdout += text;
    everything += text;
  });
  child.stderr.setEncoding("utf8").on("data", (text: string) => (everything += text));
  child.stdin.on("error", () => undefined).end(input);
  await once(child, "close");
  if (child.exitCode === 0) return stdout;
  const status = child.exitCode ?? child.signalCode;
  throw new ProgramFailed(`${basename(program)} failed (${status}):\n${getLastLines(everything, 60)}`);
}

export function getLastLines(text: string, count: number): string {
  return text.trimEnd().split("\n").slice(-count).join("\n");
}
