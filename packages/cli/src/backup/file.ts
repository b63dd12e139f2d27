// A backup on this computer. It is a gzip stream, and holds the cluster's CA keys.
import { randomUUID } from "node:crypto";
import { createReadStream, lstatSync } from "node:fs";
import { access, constants, link, open, rename, rm, stat } from "node:fs/promises";
import { Writable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { UsageError } from "@nodeyard/config";
import { getErrorMessage } from "@nodeyard/types";
import type { BackupSource } from "./members.ts";

export function checkIsNew(path: string): void {
  if (path === "-") throw new UsageError("A backup is checked before it gets its name, so it needs a file. Name one.");
  if (lstatSync(path, { throwIfNoEntry: false })) throw new UsageError(`${path}: exists already. Name a new file.`);
}

/** The file appears whole or not at all. Gives its size. */
export async function saveBackup(path: string, source: AsyncIterable<Buffer>, signal?: AbortSignal): Promise<number> {
  const temporary = `${path}.${randomUUID()}.partial`;
  const file = await open(temporary, "wx", 0o600).catch(({ code }: NodeJS.ErrnoException) => {
    throw new UsageError(`${path}: cannot be written (${code}). Check its folder.`);
  });
  try {
    await pipeline(source, file.createWriteStream({ flush: true }), { signal });
    const size = await verifyGzip(temporary, signal);
    // Unlike a rename, a link replaces nothing. Some file systems have none.
    await link(temporary, path).catch(() => {
      checkIsNew(path);
      return rename(temporary, path);
    });
    return size;
  } catch (error) {
    throw signal?.aborted ? new Error(`Interrupted. ${path} was not written.`) : error;
  } finally {
    await rm(temporary, { force: true });
  }
}

async function verifyGzip(path: string, signal?: AbortSignal): Promise<number> {
  const discard = new Writable({ write: (_chunk, _encoding, done) => done() });
  try {
    const { size } = await stat(path);
    if (size === 0) throw new Error("it is empty");
    await pipeline(createReadStream(path), createGunzip(), discard, { signal });
    return size;
  } catch (error) {
    throw new Error(`The backup arrived damaged (${getErrorMessage(error)}), and was not kept. Try again.`);
  }
}

export async function openBackupFile(path: string): Promise<BackupSource> {
  await access(path, constants.R_OK).catch(({ code }: NodeJS.ErrnoException) => {
    throw new UsageError(`${path}: cannot be read (${code}). Check the path. For a stored backup, pass --from.`);
  });
  const found = await stat(path);
  if (!found.isFile() || found.size === 0)
    throw new UsageError(`${path}: is not a backup. Name a file that nodeyard backup wrote.`);
  return { bytes: found.size, read: () => createReadStream(path) };
}
