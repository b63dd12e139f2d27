// The backups on a member's own volume.
import { createReadStream, createWriteStream } from "node:fs";
import { readdir, rename, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import type { BackupSummary } from "@nodeyard/types";
import type { ClusterRecord } from "../sidecar/record.ts";
import { type BackupHeader, readBackup, writeBackup } from "./format.ts";

export type BackupReason = "scheduled" | "before-upgrade" | "before-restore";

const NAME = /^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)Z-([a-z-]+)\.backup$/;

/** Names sort by time. */
export function formatBackupName(time: number, reason: BackupReason): string {
  return `${new Date(time).toISOString().replace(/[-:]|\.\d+/g, "")}-${reason}.backup`;
}

export function parseBackupName(name: string): { time: number; reason: string } | undefined {
  const reason = NAME.exec(name)?.[7];
  return reason ? { time: Date.parse(name.replace(NAME, "$1-$2-$3T$4:$5:$6Z")), reason } : undefined;
}

export function summarize(name: string, { time, cluster }: BackupHeader, bytes: number): BackupSummary {
  return { name, time, version: cluster.version, clusterId: cluster.clusterId, bytes };
}

export class BackupStore {
  constructor(readonly directory = "/var/lib/backups") {}

  /** Oldest first. */
  async listNames(reason?: BackupReason): Promise<string[]> {
    const names = (await readdir(this.directory)).filter((name) => parseBackupName(name));
    return names.filter((name) => !reason || parseBackupName(name)?.reason === reason).sort();
  }

  async has(name: string): Promise<boolean> {
    return (await this.listNames()).includes(name);
  }

  /** A damaged one is left out, so that it does not hide the others. */
  async list(): Promise<BackupSummary[]> {
    const describe = async (name: string): Promise<BackupSummary> => {
      const path = join(this.directory, name);
      const { size } = await stat(path);
      return readBackup(createReadStream(path), (header) => summarize(name, header, size));
    };
    const results = await Promise.allSettled((await this.listNames()).map(describe));
    return results.flatMap((result) => (result.status === "fulfilled" ? result.value : []));
  }

  async open(name: string): Promise<NodeJS.ReadableStream> {
    if (!(await this.has(name))) throw new Error(`This member has no backup ${name}. See nodeyard backup --list.`);
    return createReadStream(join(this.directory, name));
  }

  /** It appears whole or not at all. */
  async save(name: string, record: ClusterRecord, snapshot: AsyncIterable<Buffer>): Promise<void> {
    const partial = join(this.directory, `${parseBackupName(name)?.reason}.partial`);
    try {
      await writeBackup(record, snapshot, createWriteStream(partial, { mode: 0o600, flush: true }));
      await rename(partial, join(this.directory, name));
    } finally {
      await rm(partial, { force: true });
    }
  }

  /** Each reason has its own count, so that a schedule does not push out the backup before an upgrade. */
  async prune(keep: number): Promise<void> {
    for (const reason of ["scheduled", "before-upgrade", "before-restore"] as const) {
      for (const name of (await this.listNames(reason)).slice(0, -keep))
        await rm(join(this.directory, name), { force: true });
    }
  }
}
