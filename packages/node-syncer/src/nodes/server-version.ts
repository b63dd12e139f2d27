import type { Client } from "@nodeyard/kube";

/** Shorter than the controller's resync, so each resync carries an upgrade to every node. */
const MAX_AGE_MS = 60_000;

/** An API server's version, fetched at most once a minute. */
export class ServerVersion {
  private last?: { version: string; at: number };

  constructor(private readonly client: Client) {}

  async get(): Promise<string> {
    if (this.last && performance.now() - this.last.at < MAX_AGE_MS) return this.last.version;
    const { gitVersion } = await this.client.json<{ gitVersion: string }>({ method: "GET", path: "/version" });
    this.last = { version: gitVersion, at: performance.now() };
    return gitVersion;
  }
}
