import { cp, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import type { LabProcess, Supervisor } from "../supervisor/supervisor.ts";
import type { Tools } from "../tools/load.ts";
import { buildCommand, GO_GC_ENV } from "./command.ts";

/** An etcd of one member. On a socket in the lab's directory, no other user reaches it. */
export class Etcd {
  readonly url: string;
  private readonly data: string;
  private member?: LabProcess;

  constructor(
    private readonly supervisor: Supervisor,
    private readonly tools: Tools,
    private readonly name: string,
  ) {
    this.data = join(supervisor.directory, name);
    this.url = `unix://${this.data}.sock`;
  }

  async start(): Promise<this> {
    const flags = {
      "data-dir": this.data,
      "listen-client-urls": this.url,
      "listen-peer-urls": `unix://${this.data}-peers.sock`,
      // Nothing dials these, but they must look like host:port.
      "advertise-client-urls": "unix://alone:0",
      "initial-advertise-peer-urls": "unix://alone:0",
      "initial-cluster": "default=unix://alone:0",
      "unsafe-no-fsync": true,
      "log-level": "warn",
    };
    this.member = await this.supervisor.spawn(this.name, buildCommand(this.tools.getPath("etcd"), flags), GO_GC_ENV);
    return this;
  }

  /** Copies its files while it is paused, as a snapshot of its volume would. It keeps only the last one. */
  async saveSnapshot(): Promise<void> {
    if (!this.member) throw new Error(`${this.name} has not started`);
    await rm(`${this.data}-snapshot`, { recursive: true, force: true });
    process.kill(this.member.pid, "SIGSTOP");
    try {
      await cp(this.data, `${this.data}-snapshot`, { recursive: true });
    } finally {
      process.kill(this.member.pid, "SIGCONT");
    }
  }

  /** Its revisions go back, as with `etcdutl snapshot restore` without `--bump-revision`. */
  async restoreSnapshot(): Promise<void> {
    await this.member?.stop("SIGKILL");
    await rm(this.data, { recursive: true });
    await rename(`${this.data}-snapshot`, this.data);
    await this.start();
  }
}
