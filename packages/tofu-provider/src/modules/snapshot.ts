import { posix } from "node:path";
import { computeDigest } from "@nodeyard/types";
import type { Clone } from "./git.ts";

export interface Snapshot {
  inline?: string;
  /** A gzipped tar file in base64, and the module's folder in it. */
  archive?: string;
  subPath?: string;
  /** It changes with the module and with those that it calls by a relative path, and not with the rest of a repository. */
  revision: string;
}

/** Each machine keeps a copy. */
const MAX_WHOLE_REPOSITORY_BYTES = 128 * 1024;
/** A Secret holds 1 MiB, and the inputs need space too. */
const MAX_ARCHIVE_BYTES = 700 * 1024;

export async function takeSnapshot(clone: Clone, commit: string, given = ""): Promise<Snapshot> {
  const subPath = normalizeFolder(given);
  const trees = new Map<string, string>();
  const folders = new Set([subPath]);
  for (const folder of folders) {
    const tree = await clone.resolve(`${commit}:${folder}`);
    if (!tree)
      throw new Error(
        `The commit ${commit.slice(0, 12)} has no folder ${folder}. Fix subPath, or the module's source.`,
      );
    trees.set(folder, tree);
    for (const { file, source } of await clone.listLocalModuleCalls(commit, folder))
      folders.add(normalizeFolder(posix.join(posix.dirname(file), source)));
  }

  // A module may read any file of its repository, so all of it is included while that is cheap.
  const whole = await clone.archive(commit).catch(() => undefined);
  const archive =
    whole && (whole.length <= MAX_WHOLE_REPOSITORY_BYTES || folders.has(""))
      ? whole
      : await clone.archive(commit, [...folders]);
  if (archive.length > MAX_ARCHIVE_BYTES) {
    throw new Error(
      `The module has ${Math.ceil(archive.length / 1024)} KiB packed, and may have 700. Give it a subPath of its own.`,
    );
  }
  return { archive: archive.toString("base64"), subPath, revision: computeDigest([...trees.values()]) };
}

function normalizeFolder(path: string): string {
  const normal = posix.normalize(`./${path}/`).replace(/^\.\/|\/$/g, "");
  if (normal.split("/")[0] === "..") throw new Error(`The folder ${path} is outside the repository. Fix subPath.`);
  return normal;
}
