// A member's data volume. A restore is prepared beside the data, so that after its commit only renames are left.
import { readdir, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { ignoreMissing, readIfPresent, writeAtomically } from "../pki/files.ts";
import type { Started } from "../sidecar/sidecar.ts";

export interface VolumeState {
  hasData: boolean;
  /** The keys and the restore that the data belongs to. */
  owner?: Started;
  stagedIds: number[];
}

/** It is in etcd's own folder, so it is renamed with the data. */
const OWNER_FILE = "nodeyard.json";
/** In a staged folder: the header of its backup, for the commit. */
export const HEADER_FILE = "nodeyard-backup.json";

export class DataVolume {
  private readonly data: string;

  constructor(private readonly root = "/var/lib/etcd") {
    this.data = join(root, "data");
  }

  async read(): Promise<VolumeState> {
    const [owner, log = [], entries] = await Promise.all([
      readIfPresent(join(this.data, OWNER_FILE)),
      readdir(join(this.data, "member/wal")).catch(ignoreMissing),
      readdir(this.root),
    ]);
    return {
      hasData: log.some((name) => name.endsWith(".wal")),
      owner: owner ? (JSON.parse(owner) as Started) : undefined,
      stagedIds: entries.flatMap((name) => /^staged-(\d+)$/.exec(name)?.[1] ?? []).map(Number),
    };
  }

  setOwner(owner: Started, directory = this.data): Promise<void> {
    return writeAtomically(join(directory, OWNER_FILE), JSON.stringify(owner));
  }

  getStagedPath(id: number): string {
    return join(this.root, `staged-${id}`);
  }

  /** Removes what earlier restores have staged, but for one that is committed. */
  async clearStaged(committedId: number | undefined): Promise<void> {
    for (const name of await readdir(this.root)) {
      if (name.startsWith("staged-") && name !== `staged-${committedId}`)
        await rm(join(this.root, name), { recursive: true });
    }
  }

  /** Data that no backup holds is kept beside the new, until the next such restore. */
  async activateStaged(id: number, { isBackedUp }: { isBackedUp: boolean }): Promise<void> {
    const replaced = join(this.root, "replaced");
    if (!isBackedUp && (await this.read()).hasData) {
      await rm(replaced, { recursive: true, force: true });
      await rename(this.data, replaced);
    }
    await rm(this.data, { recursive: true, force: true });
    await rename(this.getStagedPath(id), this.data);
    await rm(join(this.data, HEADER_FILE), { force: true });
  }
}
