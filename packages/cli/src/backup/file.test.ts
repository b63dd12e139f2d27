import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { expect, it, onTestFinished } from "vitest";
import { openBackupFile, saveBackup } from "./file.ts";
import { readExactly } from "./members.ts";

const BACKUP = gzipSync("data and keys");

function choosePath(): string {
  const folder = mkdtempSync(join(tmpdir(), "backup-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return join(folder, "backup.gz");
}

async function* failAfter(chunk: Buffer) {
  yield chunk;
  throw new Error("exit code 1");
}

it("saves a backup that only its owner reads", async () => {
  const path = choosePath();
  expect(await saveBackup(path, Readable.from([BACKUP]))).toBe(BACKUP.length);
  expect([statSync(path).mode & 0o777, readdirSync(dirname(path))]).toEqual([0o600, ["backup.gz"]]);
  expect(await buffer(readExactly(await openBackupFile(path)))).toEqual(BACKUP);
});

it.each([
  ["is cut short", Readable.from([BACKUP.subarray(0, -1)]), "damaged"],
  ["is empty", Readable.from([]), "damaged"],
  ["comes from a command that then fails", failAfter(BACKUP), "exit code 1"],
])("leaves no file if the backup %s", async (_, source, message) => {
  const path = choosePath();
  await expect(saveBackup(path, source)).rejects.toThrow(message);
  expect(readdirSync(dirname(path))).toEqual([]);
});

it("keeps a file that has appeared in the meantime", async () => {
  const path = choosePath();
  writeFileSync(path, "mine");
  await expect(saveBackup(path, Readable.from([BACKUP]))).rejects.toThrow("exists already");
  expect(readFileSync(path, "utf8")).toBe("mine");
});

it.each([-1, 1])("refuses to send a backup whose size has changed by %d", async (change) => {
  const source = { bytes: BACKUP.length - change, read: () => Readable.from([BACKUP]) };
  await expect(buffer(readExactly(source))).rejects.toThrow("no longer has");
});
