import { expect, it } from "vitest";
import { chooseStartAction, type MemberState } from "./start.ts";

const start = { keys: "ours", restoreId: 5 };
const buildRecord = (members: number, hasFormed = true) => ({ start, hasFormed, etcd: { members, restoreId: 5 } });
const empty = { hasData: false, stagedIds: [] };
const full = { hasData: true, owner: start, stagedIds: [] };
const choose = (state: Partial<MemberState>) =>
  chooseStartAction({ name: "demo", ordinal: 0, etcdMembers: 1, volume: full, record: buildRecord(1), ...state });

it.each([
  ["a new cluster's first member", { record: undefined, volume: empty }, "create-keys"],
  ["a cluster that has not formed", { record: buildRecord(3, false), volume: empty }, "bootstrap"],
  ["an old volume with its keys", {}, "start"],
  ["a Secret from before the last restore", { volume: { ...full, owner: { ...start, restoreId: 6 } } }, "start"],
  ["a restore that is staged and not committed", { volume: { ...full, stagedIds: [6] } }, "start"],
  ["a committed restore", { volume: { ...full, owner: { keys: "other", restoreId: 0 }, stagedIds: [5] } }, "restore"],
  ["a restore that was killed between its renames", { volume: { ...empty, stagedIds: [5] } }, "restore"],
  ["one of three members that has lost its volume", { record: buildRecord(3), volume: empty }, "rejoin"],
  ["the old member, after a refused change to three", { etcdMembers: 3 }, "start"],
])("%s", (_, state, action) => {
  expect(choose(state)).toBe(action);
});

it("only the first member creates the keys", () => {
  expect(choose({ record: undefined, volume: empty, ordinal: 1 })).toEqual({
    message: expect.stringMatching(/^Waiting/),
  });
});

it.each([
  ["data without keys", { record: undefined }, /keys are lost: the Secret demo-keys is gone.*nodeyard restore demo/],
  ["data of other keys", { volume: { ...full, owner: { ...start, keys: "other" } } }, /not those in the Secret/],
  ["data of unknown keys", { volume: { ...full, owner: undefined } }, /not those in the Secret/],
  [
    "to start a formed cluster empty",
    { volume: empty },
    /volume is empty.*delete pvc,secret -l nodeyard.dev\/tenant-cluster=demo$/,
  ],
  ["data from before a restore", { volume: { ...full, owner: { ...start, restoreId: 0 } } }, /missed a restore/],
  ["a member that the cluster lacks", { ordinal: 1, etcdMembers: 3, volume: empty }, /cannot change to 3/],
])("refuses %s", (_, state, message) => {
  expect(choose(state)).toEqual({ isRefusal: true, message: expect.stringMatching(message) });
});
