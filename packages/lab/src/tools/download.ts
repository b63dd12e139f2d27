import { createHash } from "node:crypto";
import { createReadStream, createWriteStream } from "node:fs";
import { chmod, rename } from "node:fs/promises";
import { basename, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { getErrorMessage } from "@nodeyard/types";
import type { Release } from "./pins.ts";
import { run } from "./run.ts";

const TIMEOUT_MS = 15 * 60_000;

/** Puts the program at `target`, if what was downloaded has the checksum that upstream publishes. */
export async function download({ url, checksumUrl, member }: Release, target: string, scratch: string): Promise<void> {
  const name = basename(url);
  const file = join(scratch, name);
  const expected = findChecksum(await (await get(checksumUrl)).text(), name);
  await pipeline((await get(url)).body ?? [], createWriteStream(file));

  const hash = createHash("sha256");
  await pipeline(createReadStream(file), hash);
  if (hash.digest("hex") !== expected) throw new Error(`${name} does not have its published checksum`);
  if (member && name.endsWith(".zip")) await run("unzip", ["-q", file, member, "-d", scratch]);
  else if (member) await run("tar", ["-xzf", file, "-C", scratch, member]);
  await rename(join(scratch, member ?? name), target);
  await chmod(target, 0o755);
}

/** Either a hash alone, or the lines that `sha256sum` prints. */
export function findChecksum(text: string, fileName: string): string | undefined {
  const lines = text.split("\n").map((line) => line.trim().split(/\s+\*?/));
  return lines.find(([hash, name = fileName]) => hash && name === fileName)?.[0];
}

/** A mirror holds each file under its original host and path. */
async function get(original: string): Promise<Response> {
  const mirror = process.env.NODEYARD_DOWNLOAD_MIRROR;
  const url = mirror ? original.replace("https:/", mirror.replace(/\/$/, "")) : original;
  const response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) }).catch((error: Error) => {
    throw new Error(`${new URL(url).host} cannot be reached (${getErrorMessage(error.cause ?? error)})`);
  });
  if (!response.ok) throw new Error(`${basename(url)} is unavailable (HTTP ${response.status})`);
  return response;
}
