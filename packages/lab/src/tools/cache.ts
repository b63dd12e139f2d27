import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readdir, rename, rm } from "node:fs/promises";
import { homedir } from "node:os";
import { join, resolve } from "node:path";

const PARTIAL = /^partial-(\d+)-/;

export function getCacheDirectory(): string {
  const { NODEYARD_CACHE, XDG_CACHE_HOME } = process.env;
  return resolve(NODEYARD_CACHE || join(XDG_CACHE_HOME || join(homedir(), ".cache"), "nodeyard"));
}

export function getEntryPath(name: string): string {
  return join(getCacheDirectory(), `${name}-${process.platform}-${process.arch}`);
}

export function isCached(name: string): boolean {
  return existsSync(getEntryPath(name));
}

/** The directory of a cache entry, made by `fill` if need be. It appears whole or not at all, so runs may race or die. */
export async function ensureCached(
  name: string,
  fill: (directory: string, scratch: string) => Promise<unknown>,
): Promise<string> {
  const entry = getEntryPath(name);
  if (existsSync(entry)) return entry;
  await mkdir(getCacheDirectory(), { recursive: true });
  await removeAbandoned();
  const scratch = await mkdtemp(join(getCacheDirectory(), `partial-${process.pid}-`));
  try {
    const directory = join(scratch, "entry");
    await mkdir(directory);
    await fill(directory, scratch);
    await rename(directory, entry).catch((error: unknown) => {
      if (!existsSync(entry)) throw error;
    });
    return entry;
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

async function removeAbandoned(): Promise<void> {
  for (const name of await readdir(getCacheDirectory())) {
    const [, pid] = PARTIAL.exec(name) ?? [];
    if (pid && !isAlive(Number(pid)))
      await rm(join(getCacheDirectory(), name), { recursive: true, force: true, maxRetries: 3 });
  }
}

export function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}
