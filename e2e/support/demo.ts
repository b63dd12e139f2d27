import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { findBundle, run } from "@nodeyard/lab";
import { expect, onTestFinished } from "vitest";

/** The demo in a process group and a temporary directory of its own, as in a terminal of its own. */
export function startDemo(...args: string[]) {
  return startDemoWith([], ...args);
}

/** `wrapper` is a command that ends by running its arguments. */
export function startDemoWith(wrapper: string[], ...args: string[]) {
  const directory = mkdtempSync(join(tmpdir(), "demo-"));
  const [program, ...programArgs] = [...wrapper, process.execPath, findBundle("cli"), "demo", ...args];
  const child = spawn(program!, programArgs, {
    detached: true,
    env: { ...process.env, TMPDIR: directory },
  });
  const exited = once(child, "close").then(() => child.exitCode ?? child.signalCode);
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding("utf8").on("data", (text) => (output += text));
  onTestFinished(async () => {
    child.kill();
    await exited;
    rmSync(directory, { recursive: true });
  });

  return {
    pid: child.pid!,
    directory,
    exited,
    output: () => output,
    /** Waits until the output matches. */
    async waitForOutput(pattern: RegExp): Promise<RegExpExecArray> {
      // A failure shows the output, which says how far the demo got.
      const isOver = () => pattern.test(output) || child.exitCode !== null;
      await expect.poll(() => isOver() || output, { timeout: 200_000 }).toBe(true);
      expect(output).toMatch(pattern);
      return pattern.exec(output)!;
    },
  };
}

interface Process {
  pid: number;
  parent: number;
  command: string;
}

export async function listProcesses(): Promise<Process[]> {
  // Without -ww, ps cuts each line to COLUMNS.
  const lines = (await run("ps", ["-A", "-ww", "-o", "pid=,ppid=,stat=,args="])).trim().split("\n");
  return lines.flatMap((line) => {
    const [, pid, parent, state = "", command = ""] = /^\s*(\d+)\s+(\d+)\s+(\S+)\s+(.*)$/.exec(line) ?? [];
    return state.startsWith("Z") ? [] : [{ pid: Number(pid), parent: Number(parent), command }];
  });
}

export async function listDescendants(pid: number): Promise<Process[]> {
  const all = await listProcesses();
  const listBelow = (parent: number): Process[] =>
    all.filter((p) => p.parent === parent).flatMap((p) => [p, ...listBelow(p.pid)]);
  return listBelow(pid);
}

/** Records what a running demo has created. The result lists what of that still exists. */
export async function trackLeftovers(demo: { pid: number; directory: string }) {
  const started = await listDescendants(demo.pid);
  const labs = readdirSync(demo.directory).filter((name) => name.startsWith("nodeyard-lab-"));
  const isLinux = process.platform === "linux";
  const listCgroups = async () => {
    // Other labs make and remove theirs meanwhile, which find reports as an error.
    const command = labs
      .map((lab) => `find /sys/fs/cgroup -maxdepth 6 -name '${lab}-*' -prune 2>/dev/null || true`)
      .join("\n");
    return isLinux ? (await run("sh", ["-c", command])).split("\n").filter(Boolean) : [];
  };
  return async () => {
    const alive = await listProcesses();
    return {
      processes: started
        .filter((p) => alive.some((q) => q.pid === p.pid && q.command === p.command))
        .map((p) => p.command),
      cgroups: await listCgroups(),
      mounts: isLinux
        ? readFileSync("/proc/self/mountinfo", "utf8")
            .split("\n")
            .filter((line) => line.includes(demo.directory))
        : [],
      files: readdirSync(demo.directory),
    };
  };
}

export const NO_LEFTOVERS = { processes: [], cgroups: [], mounts: [], files: [] };
