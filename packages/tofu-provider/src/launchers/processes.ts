import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { whenAborted } from "@nodeyard/kube";
import type { Secret } from "@nodeyard/types";
import type { Launcher } from "./launcher.ts";

/** Outside the class, so that runners from an earlier time as leader count too. */
const running = new Set<string>();
const ends = new EventEmitter();

/** Runners as children of this process. Each has a process group of its own, and outlives the provider. */
export class ProcessLauncher implements Launcher {
  onEnd = (): void => undefined;

  constructor(private readonly args: string[]) {}

  listActive(): Set<string> {
    return new Set(running);
  }

  async launch({ metadata: { name } }: Secret): Promise<void> {
    const command = [process.argv[1] ?? "", ...this.args, `--stack=${name}`];
    const child = spawn(process.execPath, command, { detached: true, stdio: ["ignore", "inherit", "inherit"] });
    await once(child, "spawn");
    running.add(name);
    child.once("exit", (code) => {
      // An OpenTofu that has lost its runner must not keep running alongside the next one.
      if (code !== 0 && child.pid) killGroup(child.pid);
      running.delete(name);
      ends.emit("end");
    });
  }

  waitForSync(): Promise<void> {
    return Promise.resolve();
  }

  async run(signal: AbortSignal): Promise<void> {
    const notify = (): void => this.onEnd();
    ends.on("end", notify);
    await whenAborted(signal);
    ends.off("end", notify);
  }
}

function killGroup(pid: number): void {
  try {
    process.kill(-pid, "SIGKILL");
  } catch {
    // The group has already exited.
  }
}
