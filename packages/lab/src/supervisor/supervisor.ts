import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync } from "node:fs";
import { Server as HttpServer } from "node:http";
import type { Server } from "node:net";
import { join } from "node:path";
import { LOOPBACK, reservePort } from "../ports.ts";
import { findBundle } from "../repository.ts";
import { getLastLines } from "../tools/run.ts";
import type { Endpoint, SupervisorEvent, SupervisorRequest } from "./protocol.ts";

export interface LabProcess {
  name: string;
  pid: number;
  /** Its exit code, or the signal that ended it. */
  exited: Promise<number | string>;
  log(): string;
  /** Ends it on purpose, so that the lab does not take its end for a crash. */
  stop(signal?: NodeJS.Signals): Promise<number | string>;
}

/** The client of the supervisor process, in the process that owns the lab. */
export class Supervisor {
  private readonly crashed = new AbortController();
  private readonly listeners = new Map<number, (report: SupervisorEvent) => void>();
  private readonly releases: (() => void)[] = [];
  private readonly exited: Promise<unknown>;
  private nextId = 0;

  /** Aborts when a process ends that nobody stopped. Its reason holds the end of that process's log. */
  readonly signal = this.crashed.signal;
  private readonly writes = new Set<Promise<unknown>>();
  private isClosing = false;

  private constructor(
    private readonly child: ChildProcess,
    readonly directory: string,
    private readonly hasOwnNetwork: boolean,
  ) {
    mkdirSync(join(directory, "logs"));
    child.on("message", (report: SupervisorEvent) => "id" in report && this.listeners.get(report.id)?.(report));
    this.exited = once(child, "exit").then(() => {
      this.crashed.abort(new Error("The lab has closed."));
      for (const [id, listener] of this.listeners) listener({ kind: "exited", id, status: "SIGKILL" });
    });
  }

  static async start({ hasOwnNetwork }: { hasOwnNetwork: boolean }): Promise<Supervisor> {
    const [program, ...args] = [...(hasOwnNetwork ? ["unshare", "--net"] : []), process.execPath, findBundle("lab")];
    // Detached, so that Ctrl-C reaches only the owner.
    const child = spawn(program, args, { detached: true, stdio: ["ignore", "ignore", "inherit", "ipc"] });
    const [ready] = (await Promise.race([once(child, "message"), once(child, "exit")])) as [
      SupervisorEvent | number | null,
    ];
    if (typeof ready !== "object" || ready?.kind !== "ready") throw new Error("The lab's supervisor did not start.");
    return new Supervisor(child, ready.directory, hasOwnNetwork);
  }

  get pid(): number {
    return this.child.pid ?? 0;
  }

  /**
   * A free port on loopback that is the same for the lab's processes and for everyone else. With a target in the lab's
   * own network, it leads there from outside.
   */
  async port(target?: Endpoint): Promise<number> {
    const { port, server, release } = await reservePort();
    this.releases.push(release);
    const request: SupervisorRequest = { kind: "forward", target: target ?? { host: LOOPBACK, port } };
    if (this.hasOwnNetwork) await new Promise((resolve) => this.child.send(request, server, resolve));
    await new Promise((resolve) => server.close(resolve));
    return port;
  }

  /** Starts a server of the owner's, and gives the port on which the lab's processes reach it. `at` is in the lab's own network. */
  async expose(own: Server, at?: Endpoint): Promise<number> {
    if (at && !this.hasOwnNetwork) throw new Error(`Only a lab with a network of its own can listen on ${at.host}.`);
    const { port, server, release } = await reservePort();
    const path = join(this.directory, `${port}.sock`);
    await once(own.listen(path), "listening");
    this.releases.push(release, () => {
      own.close();
      if (own instanceof HttpServer) own.closeAllConnections();
    });
    await new Promise((resolve) => server.close(resolve));
    await new Promise((resolve) =>
      this.child.send(
        { kind: "expose", at: at ?? { host: LOOPBACK, port }, path } satisfies SupervisorRequest,
        resolve,
      ),
    );
    return at?.port ?? port;
  }

  /** The process sees none of the owner's environment but PATH: no proxy, no kubeconfig, no credentials. */
  async spawn(name: string, command: string[], extraEnv: NodeJS.ProcessEnv = {}): Promise<LabProcess> {
    if (!this.child.connected) throw new Error("The lab has closed.");
    const id = this.nextId++;
    const [program = "", ...args] = command;
    const logFile = join(this.directory, "logs", `${name}.log`);
    const env = {
      PATH: `${process.env.PATH}:/usr/sbin:/sbin`,
      HOME: this.directory,
      TMPDIR: this.directory,
      ...extraEnv,
    };
    const log = (): string => readFileSync(logFile, "utf8");
    let [isRunning, isExpectedToEnd] = [true, false];

    let onExit: (status: number | string) => void;
    const exited = new Promise<number | string>((resolve) => (onExit = resolve));
    const pid = await new Promise<number | undefined>((onSpawn) => {
      this.listeners.set(id, (report) => {
        if (report.kind === "spawned") return onSpawn(report.pid);
        if (report.kind !== "exited") return;
        isRunning = false;
        this.listeners.delete(id);
        if (!isExpectedToEnd && this.child.connected && !this.signal.aborted) {
          this.crashed.abort(
            new Error(`${name} has stopped (${report.status}). Its log ends:\n${getLastLines(log(), 8)}`),
          );
        }
        onSpawn(undefined);
        onExit(report.status);
      });
      this.child.send({ kind: "spawn", id, program, args, env, logFile } satisfies SupervisorRequest);
    });
    if (pid === undefined) throw new Error(`${name} did not start: ${await exited}`);

    const stop = (signal: NodeJS.Signals = "SIGTERM"): Promise<number | string> => {
      isExpectedToEnd = true;
      if (isRunning) signalIfAlive(pid, signal);
      return exited;
    };
    return { name, pid, exited, log, stop };
  }

  /** For work of this process that writes to the lab's directory. After the clean-up, it would make that again. */
  async whileOpen<T>(write: () => Promise<T>): Promise<T> {
    if (this.isClosing) throw new Error("The lab has closed.");
    const writing = write();
    this.writes.add(writing);
    return writing.finally(() => this.writes.delete(writing));
  }

  /** Resolves when every process has ended, and the directory and cgroups are gone. */
  async close(): Promise<void> {
    this.isClosing = true;
    await Promise.allSettled(this.writes);
    if (this.child.connected) this.child.disconnect();
    await this.exited;
    for (const release of this.releases.splice(0)) release();
  }
}

function signalIfAlive(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch {
    // It has ended, and the supervisor's event is on its way.
  }
}
