import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readdir, rename, rm } from "node:fs/promises";
import { homedir } from "node:os";
import { join, resolve } from "node:path";

const PARTIAL = /^partial-(\d+)-/;

export function cacheDirectory(): string {
  const { NODEYARD_CACHE, XDG_CACHE_HOME } = process.env;
  return resolve(NODEYARD_CACHE || join(XDG_CACHE_HOME || join(homedir(), ".cache"), "nodeyard"));
}

export function entryPath(name: string): string {
  return join(cacheDirectory(), `${name}-${process.platform}-${process.arch}`);
}

export function isCached(name: string): boolean {
  return existsSync(entryPath(name));
}

/** The directory of a cache entry, made by `fill` if need be. It appears whole or not at all, so runs may race or die. */
export async function cached(
  name: string,
  fill: (directory: string, scratch: string) => Promise<unknown>,
): Promise<string> {
  const entry = entryPath(name);
  if (existsSync(entry)) return entry;
  await mkdir(cacheDirectory(), { recursive: true });
  await removeAbandoned();
  const scratch = await mkdtemp(join(cacheDirectory(), `partial-${process.pid}-`));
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
  for (const name of await readdir(cacheDirectory())) {
    const [, pid] = PARTIAL.exec(name) ?? [];
    if (pid && !isAlive(Number(pid)))
      await rm(join(cacheDirectory(), name), { recursive: true, force: true, maxRetries: 3 });
  }
}

export function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}
