import { getClaimKey, getOwnerLabels, isOwned } from "@nodeyard/provider";
import { expect, it } from "vitest";
import { buildMachine } from "../testing/objects.ts";
import { getDiskName, getSecretRef, isOwnedDisk } from "./ownership.ts";

const machine = buildMachine();
const LABELS = {
  "nodeyard.dev/claim-uid": "abcdef12-3456",
  "nodeyard.dev/claim": "m1",
  "nodeyard.dev/claim-namespace": "claims",
};

it("the names and labels are those that existing VMs have", () => {
  expect(getOwnerLabels(machine)).toEqual(LABELS);
  expect(getSecretRef(machine)).toEqual({ namespace: "vms", name: "m1-cloud-init" });
  expect(getDiskName(machine, "root")).toBe("m1-root-abcdef12");
});

it("an object without the labels has no claim", () => {
  expect([LABELS, undefined].map((labels) => getClaimKey({ metadata: { name: "x", labels } }))).toEqual([
    "claims/m1",
    undefined,
  ]);
});

it.each([
  ["its labels", LABELS, true],
  ["no labels", undefined, false],
  ["an earlier claim's UID", { ...LABELS, "nodeyard.dev/claim-uid": "earlier" }, false],
  ["its UID, and another claim's name", { ...LABELS, "nodeyard.dev/claim": "m2" }, false],
  ["its UID, and another namespace", { ...LABELS, "nodeyard.dev/claim-namespace": "other" }, false],
])("whether a machine owns an object with %s", (_, labels, expected) => {
  expect(isOwned({ metadata: { name: "m1", labels } }, machine)).toBe(expected);
});

it.each([
  ["m1-root-abcdef12", LABELS, true],
  ["m1-root-abcdef12", undefined, false],
  ["m1-root-abcdef12-clone", LABELS, false],
  ["restore-m1-root-abcdef12", LABELS, false],
])("whether a machine owns the disk %s (%#)", (name, labels, expected) => {
  expect(isOwnedDisk({ metadata: { name, labels } }, machine)).toBe(expected);
});
