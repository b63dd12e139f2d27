import { createHash, randomBytes } from "node:crypto";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { gunzipSync, gzipSync } from "node:zlib";
import { expect, it, onTestFinished } from "vitest";
import { createKeys } from "../pki/keys.ts";
import { isBackupDue } from "./controller.ts";
import { readBackup } from "./format.ts";
import { computeRevisionBump } from "./restore.ts";
import { BackupStore, formatBackupName, parseBackupName } from "./store.ts";

const cluster = { version: "v1.34.3", clusterId: "uid" };
const record = { keys: await createKeys(), cluster, etcd: { members: 1, restoreId: 0 }, hasFormed: true };
const database = randomBytes(100_000);
const snapshot = Buffer.concat([database, createHash("sha256").update(database).digest()]);
const NAME = "20270102T030405Z-scheduled.backup";

function createStore() {
  const store = new BackupStore(mkdtempSync(join(tmpdir(), "backups-")));
  onTestFinished(() => rmSync(store.directory, { recursive: true }));
  return store;
}

async function createBackup() {
  const store = createStore();
  await store.save(
    NAME,
    record,
    Readable.from([snapshot.subarray(0, 7), snapshot.subarray(7, -5), snapshot.subarray(-5)]),
  );
  return { store, bytes: readFileSync(join(store.directory, NAME)) };
}

const read = (bytes: Buffer) =>
  readBackup(Readable.from([bytes]), async (header, rest) => ({ header, snapshot: await buffer(rest) }));

it("a backup holds the keys and the snapshot, and its summary holds no key", async () => {
  const { store, bytes } = await createBackup();
  const found = await read(bytes);
  expect(found.header).toMatchObject({ keys: record.keys, cluster });
  expect(found.snapshot.equals(snapshot)).toBe(true);
  writeFileSync(join(store.directory, "20270101T000000Z-scheduled.backup"), "damaged");
  expect(await store.list()).toEqual([{ name: NAME, time: found.header.time, ...cluster, bytes: bytes.length }]);
});

it.each([
  ["cut short", (bytes: Buffer) => bytes.subarray(0, -100), "cut short or damaged"],
  ["empty", () => Buffer.alloc(0), /not a backup/],
  ["a bare snapshot", () => snapshot, "is not a backup"],
  ["another gzip file", () => gzipSync("secret\ntext"), /^The file is not a backup that this version/],
  ["one long line", () => gzipSync(Buffer.alloc(1e7, "a")), /^The file is not a backup that this version/],
  ["packed again with a part missing", (bytes: Buffer) => gzipSync(gunzipSync(bytes).subarray(0, -1)), "checksum"],
])("a file that is %s is refused", async (_, damage, message) => {
  await expect(read(damage((await createBackup()).bytes))).rejects.toThrow(message);
});

it("a snapshot that ends early leaves no file", async () => {
  const store = createStore();
  await expect(store.save(NAME, record, Readable.from([database]))).rejects.toThrow("checksum");
  expect(readdirSync(store.directory)).toEqual([]);
});

it("keeps the newest of each reason, and opens nothing but backups", async () => {
  const store = createStore();
  const names = [
    formatBackupName(0, "before-upgrade"),
    ...[1, 2, 3].map((day) => formatBackupName(day * 864e5, "scheduled")),
  ];
  for (const name of [...names, "notes"]) writeFileSync(join(store.directory, name), "");
  await store.prune(2);
  expect(readdirSync(store.directory).sort()).toEqual([names[0], names[2], names[3], "notes"]);
  await expect(store.open("notes")).rejects.toThrow("has no backup notes");
});

it("a name holds its time and reason", () => {
  const time = Date.parse("2027-01-02T03:04:05Z");
  expect([formatBackupName(time + 999, "scheduled"), parseBackupName(NAME)]).toEqual([
    NAME,
    { time, reason: "scheduled" },
  ]);
});

it.each([
  ["", undefined, "01T12:00", false],
  ["0 3 * * *", undefined, "01T12:00", true],
  ["0 3 * * *", "01T03:00", "02T02:59", false],
  ["0 3 * * *", "01T03:00", "02T03:00", true],
  ["0 3 * * *", "01T03:00", "09T01:00", true],
  ["@hourly", "01T03:00", "01T04:00", true],
  ["0 0 30 2 *", "01T03:00", "09T01:00", false],
])("with the schedule %j, after %s, a backup is due at %s: %s", (schedule, last, now, expected) => {
  const toTime = (text: string) => Date.parse(`2027-01-${text}Z`);
  expect(isBackupDue(schedule, last === undefined ? last : toTime(last), toTime(now))).toBe(expected);
});

it("a second restore of one backup goes on from a higher revision than the first has reached", () => {
  const [first, hour] = [Date.parse("2027-01-01T00:00Z"), 3_600_000];
  const reached = 500 + computeRevisionBump(first, 500) + 10_000 * 3600;
  expect(500 + computeRevisionBump(first + hour, 500)).toBeGreaterThan(reached);
  expect(computeRevisionBump(first, reached)).toBe(1e9);
});

it("reads a backup as it was first released", async () => {
  const pair = { cert: "c", key: "k" };
  const keys = { ca: pair, frontProxyCa: pair, etcdCa: pair, serviceAccountKey: "s" };
  const header = { format: "nodeyard.dev/backup/v1", time: "2027-01-02T03:04:05.000Z", cluster, keys };
  const file = gzipSync(Buffer.concat([Buffer.from(`${JSON.stringify(header)}\n`), snapshot]));
  expect((await read(file)).header).toEqual(header);
});
