// etcd's JSON gateway. It writes 64-bit numbers as text, and leaves out what is zero.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import type { IncomingMessage } from "node:http";
import { request } from "node:https";
import { join } from "node:path";
import { json, text } from "node:stream/consumers";
import { FILES } from "../pki/files.ts";

export interface EtcdStatus {
  header: { member_id: string; revision: string };
  leader?: string;
  dbSize?: string;
  dbSizeInUse?: string;
  dbSizeQuota?: string;
}

export interface Alarm {
  memberID: string;
  alarm: string;
}

export interface Member {
  ID: string;
  peerURLs: string[];
  /** It has none until it has started. */
  clientURLs?: string[];
}

const IDLE_TIMEOUT_MS = 10_000;

export class EtcdClient {
  constructor(readonly host = "127.0.0.1") {}

  async call<T>(path: string, body: object = {}, timeoutMs?: number): Promise<T> {
    return (await json(await this.open(path, body, timeoutMs))) as T;
  }

  /** Resolves once this member has all that the cluster has committed. */
  async catchUp(): Promise<void> {
    await this.call("kv/range", { key: btoa("/"), count_only: true });
  }

  /** The database, followed by its SHA-256. */
  async *readSnapshot(): AsyncGenerator<Buffer> {
    let rest = "";
    // The time limit is for a reader that pauses, such as a download.
    for await (const chunk of (await this.open("maintenance/snapshot", {}, 300_000)).setEncoding("utf8")) {
      const lines = (rest + String(chunk)).split("\n");
      rest = lines.pop() ?? "";
      for (const line of lines) {
        const { result, error } = JSON.parse(line) as { result?: { blob?: string }; error?: { message?: string } };
        if (!result) throw new Error(`etcd has ended the snapshot: ${error?.message}`);
        yield Buffer.from(result.blob ?? "", "base64");
      }
    }
  }

  private async open(path: string, body: object, timeout = IDLE_TIMEOUT_MS): Promise<IncomingMessage> {
    const [ca, pem] = ["ca.crt", "member.pem"].map((name) => readFileSync(join(FILES, "etcd", name)));
    const url = `https://${this.host}:2379/v3/${path}`;
    const sent = request(url, { method: "POST", ca, cert: pem, key: pem, agent: false, timeout });
    sent.on("timeout", () => sent.destroy(new Error(`etcd at ${this.host} does not answer`)));
    const [response] = (await once(sent.end(JSON.stringify(body)), "response")) as [IncomingMessage];
    // From here on, the response reports it.
    sent.on("error", () => undefined);
    if (response.statusCode === 200) return response;
    throw new Error(`etcd at ${this.host} has refused ${path}: ${await text(response)}`);
  }
}
