import { randomUUID } from "node:crypto";
import { access, constants, open, realpath, rename, rm, stat, writeFile } from "node:fs/promises";
import { readText, UsageError } from "@nodeyard/config";
import { retry } from "@nodeyard/kube";
import { getErrorMessage, groupBy } from "@nodeyard/types";
import { readKubeconfigFile } from "../connection.ts";
import type { KubeconfigFile } from "../kubeconfig.ts";
import { applyEdits, type Edit, findTargetPath } from "./edits.ts";

const LOCK_RETRY_MS = 100;
const LOCK_ATTEMPTS = 30;

/** Reads the files anew, under the lock that kubectl takes, so that no change of another program is lost. */
export async function editKubeconfig<Plan extends { edits: Edit[] }>(
  paths: string[],
  makePlan: (files: KubeconfigFile[]) => Plan,
): Promise<Plan> {
  const [first = ""] = paths;
  const lock = `${first}.lock`;
  const isLocked = (error: unknown): boolean => (error as NodeJS.ErrnoException).code === "EEXIST";
  await retry(() => writeFile(lock, "", { flag: "wx" }), {
    backoff: LOCK_RETRY_MS,
    shouldRetry: (error, failures) => isLocked(error) && failures < LOCK_ATTEMPTS,
  }).catch((error: unknown) => {
    if (!isLocked(error)) throw describeFailure(first, error);
    throw new UsageError(`${first}: is locked. If no other program is changing it, delete ${lock}.`);
  });
  try {
    const files = paths.map(readKubeconfigFile);
    const plan = makePlan(files);
    for (const [path = first, edits] of groupBy(plan.edits, (edit) => findTargetPath(files, edit))) {
      await replaceFile(path, applyEdits(readText(path), edits)).catch((error: unknown) => {
        throw describeFailure(path, error);
      });
    }
    return plan;
  } finally {
    await rm(lock, { force: true });
  }
}

function describeFailure(path: string, error: unknown): UsageError {
  const cause = (error as NodeJS.ErrnoException).code ?? getErrorMessage(error);
  return new UsageError(`${path}: cannot be written (${cause}). Pass --print, and save the output elsewhere.`);
}

/** Atomically, and keeping the file's mode, its owner and any symbolic link to it. */
async function replaceFile(path: string, text: string): Promise<void> {
  const target = await realpath(path);
  const old = await stat(target);
  if (!old.isFile()) throw new Error("not a regular file");
  // A rename would replace a read-only file too.
  await access(target, constants.W_OK);
  const temporary = `${target}.${randomUUID()}`;
  const file = await open(temporary, "wx", 0o600);
  try {
    await file.writeFile(text);
    // Only root may give a file away.
    await file.chown(old.uid, old.gid).catch(() => undefined);
    await file.chmod(old.mode);
    await file.sync();
    await file.close();
    await rename(temporary, target);
  } finally {
    await file.close();
    await rm(temporary, { force: true });
  }
}
