import { mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { KeyPair } from "@nodeyard/service";
import { type CertificateSpec, isCurrent, issueCertificate } from "./certificates.ts";

/** In the pod's memory. Each program mounts one folder of it. */
export const FILES = "/run/nodeyard";

/** A certificate shares one file with its key, so that one rename replaces both. */
export type FileSpec = string | (CertificateSpec & { authority: KeyPair });

/** Writes the files that are missing, differ, or are due for renewal. Resolves with their paths. */
export async function syncFiles(root: string, files: Record<string, FileSpec>, now = Date.now()): Promise<string[]> {
  const written = await Promise.all(
    Object.entries(files).map(async ([path, spec]) => {
      const present = await readIfPresent(join(root, path));
      if (typeof spec === "string" ? present === spec : isCurrent(present, spec.authority, spec, now)) return [];
      const content = typeof spec === "string" ? spec : joinPem(await issueCertificate(spec.authority, spec, now));
      await writeAtomically(join(root, path), content);
      return [path];
    }),
  );
  return written.flat();
}

function joinPem({ cert, key }: KeyPair): string {
  return cert + key;
}

export function readIfPresent(path: string): Promise<string | undefined> {
  return readFile(path, "utf8").catch(ignoreMissing);
}

export function ignoreMissing(error: unknown): undefined {
  if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
}

export async function writeAtomically(path: string, content: string): Promise<void> {
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  await writeFile(`${path}.partial`, content, { mode: 0o600, flush: true });
  await rename(`${path}.partial`, path);
}
