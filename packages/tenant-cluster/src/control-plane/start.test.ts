import { expect, it } from "vitest";
import { CONFIG, NETWORK } from "../test-fixtures.ts";
import { findStartBlocker } from "./start.ts";

const NOW = Date.parse("2027-01-01T12:00:00Z");
const start = { keys: "ours", restoreId: 5 };
const started = { started: start };
const buildRecord = (version: string | undefined, members = 1) => ({
  cluster: { version, networking: NETWORK },
  etcd: { members, restoreId: 5 },
  start,
});
const toPods = (reports: object[]) => Object.fromEntries(reports.map((each, index) => [`demo-etcd-${index}`, each]));

it.each([
  ["its one member", 1, [started], true],
  ["no member", 1, [], false],
  ["a member that waits", 1, [{ waitingFor: "keys" }], false],
  ["a member with other keys", 1, [{ started: { ...start, keys: "other" } }], false],
  ["a member from before the restore", 1, [{ started: { ...start, restoreId: 0 } }], false],
  ["two of three members", 3, [{}, started, started], true],
  ["one of three members", 3, [started], false],
])("with %s", (_, etcdMembers, reports, mayStart) => {
  const blocker = findStartBlocker(
    { ...CONFIG, etcdMembers },
    buildRecord("v1.34.3", etcdMembers),
    { pods: toPods(reports) },
    NOW,
  );
  expect(blocker).toEqual(mayStart ? undefined : { message: "Waiting for etcd to start." });
});

it("needs no backup for a new cluster, and refuses a downgrade before it asks for one", () => {
  const status = { pods: toPods([started]) };
  expect(findStartBlocker(CONFIG, buildRecord(undefined), status, NOW)).toBeUndefined();
  expect(findStartBlocker(CONFIG, buildRecord("v1.35.0"), status, NOW)).toEqual({
    isRefusal: true,
    message: expect.stringContaining("downgrade"),
  });
});

const [RECENT, OLD] = ["2027-01-01T11:55:00.000Z", "2027-01-01T11:45:00.000Z"];
const waits = { message: "Waiting for a backup before the upgrade to v1.34.3." };
const asks = { ...waits, request: { id: "2027-01-01T12:00:00.000Z", version: "v1.34.3" } };

it.each([
  ["asks for a backup", undefined, undefined, asks],
  ["waits for it", { id: RECENT, version: "v1.34.3" }, undefined, waits],
  ["goes on waiting, however long", { id: OLD, version: "v1.34.3" }, undefined, waits],
  ["does not take another request's backup", { id: RECENT, version: "v1.34.3" }, OLD, waits],
  ["starts once it is taken", { id: RECENT, version: "v1.34.3" }, RECENT, undefined],
  ["asks again if that of an earlier try is old", { id: OLD, version: "v1.34.3" }, OLD, asks],
  ["asks again if it was for another version", { id: RECENT, version: "v1.34.0" }, RECENT, asks],
])("an upgrade %s", (_, backupRequest, served, expected) => {
  const status = { backupRequest, pods: toPods([{ ...started, backupRequest: served }]) };
  expect(findStartBlocker(CONFIG, buildRecord("v1.33.4"), status, NOW)).toEqual(expected);
});
