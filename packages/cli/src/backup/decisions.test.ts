import { ClaimAnnotation, type MachineClaim } from "@nodeyard/types";
import { expect, it } from "vitest";
import { buildPod, buildState, JOINABLE } from "../hosted/test-fixtures.ts";
import {
  chooseRestoreId,
  formatSize,
  isRestored,
  listKubeconfigUsers,
  listStrandedClaims,
  listUnwritableMembers,
  mergeBackupLists,
} from "./decisions.ts";

it("lists each backup once, oldest first, with the members that have it", () => {
  const [older, newer] = [
    { name: "z", time: "2025", bytes: 1 },
    { name: "a", time: "2026", bytes: 2 },
  ];
  const lists = [
    { member: "0", backups: [newer] },
    { member: "1", backups: [older, newer] },
  ];
  expect(mergeBackupLists(lists)).toEqual([
    { ...older, members: ["1"] },
    { ...newer, members: ["0", "1"] },
  ]);
});

it.each([
  [0, 0, 100],
  [100, 0, 101],
  [100, 200, 201],
])("after the restores %d and %d, the next at time 100 is %d", (ofCluster, ofMember, id) => {
  const pods = { a: {}, b: { started: { keys: "", restoreId: ofMember } } };
  expect(chooseRestoreId({ cluster: { ...JOINABLE, restoreId: ofCluster }, pods }, 100)).toBe(id);
});

it.each([
  ["demo", "one", "one", []],
  ["demo", "one", "two", ["m"]],
  ["demo", "one", undefined, ["m"]],
  ["demo", undefined, "two", []],
  ["other", "one", "two", []],
])("a claim of %s in the cluster %s, with a backup of %s, strands %j", (tenant, joined, restored, names) => {
  const claim = { metadata: { name: "m", annotations: { [ClaimAnnotation.cluster]: joined } }, spec: { tenant } };
  expect(listStrandedClaims([claim as unknown as MachineClaim], "demo", restored)).toEqual(names);
});

it.each([
  ["a new pod", buildPod("new"), 7, true],
  ["a later restore", buildPod("new"), 8, true],
  ["a pod that had waited in Init", buildPod("stuck"), 7, true],
  ["a pod from before", buildPod("old"), 7, false],
  ["a new pod that is not Ready", buildPod("new", {}), 7, false],
  ["an earlier restore", buildPod("new"), 6, false],
])("with %s, whether a restore is complete", (_, pod, restoreId, isComplete) => {
  const before = buildState([buildPod("old"), buildPod("stuck", { phase: "Pending" })]);
  expect(isRestored(buildState([pod], { cluster: { ...JOINABLE, restoreId } }), 7, before)).toBe(isComplete);
});

it.each([
  ["has space", { started: { keys: "", restoreId: 7 }, hasSpace: true }, []],
  ["is full", { started: { keys: "", restoreId: 7 }, hasSpace: false }, ["demo-etcd-0"]],
  ["has not checked its size", { started: { keys: "", restoreId: 7 } }, ["demo-etcd-0"]],
  ["had space before the restore", { started: { keys: "", restoreId: 6 }, hasSpace: true }, ["demo-etcd-0"]],
  ["has no report", undefined, ["demo-etcd-0"]],
])("whether a restore waits for a member that %s", (_, report, names) => {
  const state = buildState([], { spec: { etcdMembers: 1 }, pods: { "demo-etcd-0": report } });
  expect(listUnwritableMembers(state, 7)).toEqual(names);
});

it.each([
  [0, "0 B"],
  [1536, "1.5 KiB"],
  [2 ** 31, "2 GiB"],
])("shows %d bytes as %s", (bytes, text) => {
  expect(formatSize(bytes)).toBe(text);
});

it("finds the pods that mount the release's kubeconfigs, and not another release's", () => {
  const pods = ["demo-karpenter-shim", "demo-cloud-controller", "other-karpenter-shim", "demo-keys"].map(
    (secretName) => ({
      metadata: { name: secretName },
      spec: { containers: [], volumes: [{ name: "tmp" }, { name: "tenant", secret: { secretName } }] },
    }),
  );
  expect(listKubeconfigUsers([...pods, buildPod("demo-etcd-0")], "demo")).toEqual(pods.slice(0, 2));
});
