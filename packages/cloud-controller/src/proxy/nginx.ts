import { type ChildProcess, execFile, spawn } from "node:child_process";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { rename, writeFile } from "node:fs/promises";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import { pause, poll } from "@nodeyard/kube";
import { computeDigest } from "@nodeyard/types";
import type { Listener } from "../nginx/plan.ts";
import { type NginxOptions, renderConfiguration } from "./configuration.ts";

const RELOAD_MS = 10_000;
/** Within the time that a service has to stop. */
const DRAIN_MS = 20_000;

/** One NGINX, as a child of this process. */
export class Nginx {
  private child?: ChildProcess;
  private version?: string;
  private readonly ended = new AbortController();
  /** Aborts when NGINX has ended. */
  readonly signal = this.ended.signal;

  constructor(
    private readonly program: string,
    private readonly options: NginxOptions,
  ) {}

  /** Resolves when new connections get the new servers. Those that are open go on with the old ones. */
  async serve(servers: string): Promise<void> {
    const { directory } = this.options;
    const version = computeDigest(servers);
    if (version === this.version) return;
    const [draft, file] = [join(directory, "draft.conf"), join(directory, "nginx.conf")];
    await writeFile(draft, renderConfiguration(this.options, servers, version));
    await promisify(execFile)(this.program, [...this.buildArgs(draft), "-t", "-q"]);
    await rename(draft, file);
    this.version = undefined;
    if (this.child) this.child.kill("SIGHUP");
    else this.start(file);
    const isLoaded = async (): Promise<boolean> =>
      this.signal.aborted || (await text(connect(join(directory, "version"))).catch(() => "")) === version;
    if (!(await poll(isLoaded, { timeoutMs: RELOAD_MS, backoff: { initialMs: 10, maxMs: 50 } })))
      throw new Error("NGINX has not taken its new configuration");
    this.signal.throwIfAborted();
    this.version = version;
  }

  /** Open connections get some time to end. */
  async stop(): Promise<void> {
    for (const signal of ["SIGQUIT", "SIGTERM"] as const) {
      if (this.child?.kill(signal)) await pause(signal === "SIGQUIT" ? DRAIN_MS : 2000, this.signal);
    }
  }

  private start(file: string): void {
    this.child = spawn(this.program, this.buildArgs(file), { stdio: ["ignore", "inherit", "inherit"] });
    this.child.once("exit", (code, signal) => this.ended.abort(new Error(`NGINX has ended (${code ?? signal})`)));
    this.child.once("error", (error) => this.ended.abort(error));
  }

  private buildArgs(file: string): string[] {
    return ["-p", this.options.directory, "-e", "stderr", "-c", file];
  }
}

/** One port that is in use would make NGINX refuse a whole reload, so each is tried first. */
export async function isPortFree({ protocol, port }: Listener): Promise<boolean> {
  const socket =
    protocol === "UDP"
      ? createSocket("udp4").bind(port)
      : createServer((client) => client.destroy()).listen(port, "0.0.0.0");
  const isBound = await once(socket, "listening").then(
    () => true,
    () => false,
  );
  await new Promise<unknown>((resolve) => socket.close(() => resolve(undefined)));
  return isBound;
}
