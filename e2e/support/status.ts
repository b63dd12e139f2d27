import { spawn } from "node:child_process";
import { findBundle, type Lab } from "@nodeyard/lab";
import type { Overview } from "../../packages/cli/src/status/overview.ts";

/** Runs `status --watch` for as long as the lab. Polling its output is cheaper than a process for each look. */
export function watchStatus(lab: Lab, kubeconfig: string, ...flags: string[]) {
  const child = spawn(process.execPath, [findBundle("cli"), "status", "-w", `--kubeconfig=${kubeconfig}`, ...flags]);
  lab.closed.addEventListener("abort", () => child.kill());
  let output = "";
  child.stdout.on("data", (text) => (output += text));
  child.stderr.resume();
  return () => output;
}

/** The same in JSON, with its rows by name. */
export function watchOverview(lab: Lab, kubeconfig: string) {
  const read = watchStatus(lab, kubeconfig, "-o", "json");
  const listLines = () => read().split("\n").slice(0, -1);
  const last = (): Overview | undefined => JSON.parse(listLines().at(-1) ?? "null");
  return {
    last,
    listAll: (): Overview[] => listLines().map((line) => JSON.parse(line)),
    getPool: (tenant: string, name = "workers") =>
      last()?.pools.find((row) => row.tenant === tenant && row.name === name),
    listMachines: (pool: string) => last()?.machines.filter((row) => row.pool === pool),
    getProblem: (name: string) => last()?.problems.find((problem) => problem.name === name),
  };
}

/** The environment of a command on a computer whose clock is wrong. */
export function shiftClock(hours: number): NodeJS.ProcessEnv {
  const code = `const now = Date.now; Date.now = () => now() + ${hours} * 3_600_000;`;
  return { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(code)}` };
}
