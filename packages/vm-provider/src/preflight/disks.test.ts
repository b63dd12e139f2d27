import { DataSources, DataVolumes, HarvesterImages, PersistentVolumeClaims } from "@nodeyard/types";
import { expect, it } from "vitest";
import { createHarvester, createKubeVirt } from "../testing/fake-cluster.ts";
import { buildImage, GIB } from "../testing/objects.ts";

const CLONE = { dataSource: "images/os", diskSize: "10Gi", storageClassName: "local" };
const metadata = { namespace: "images", name: "os" };
const dataSource = (status: string, source: object = { pvc: metadata }) => ({
  metadata,
  spec: { source },
  status: { conditions: [{ type: "Ready", status, reason: "ImportInProgress" }] },
});
const pvc = (storage: string, volumeMode = "Block") => ({
  metadata,
  spec: { volumeMode, resources: { requests: { storage } } },
});

it.each<[string, object[], object[], string | undefined]>([
  ["is missing", [], [], "ImageNotReady: The DataSource images/os does not exist. Create it, or name another."],
  [
    "is not ready",
    [dataSource("False")],
    [],
    "ImageNotReady: The DataSource images/os is not ready (ImportInProgress). Wait for its import, or fix its source.",
  ],
  [
    "has lost its PVC",
    [dataSource("True")],
    [],
    "ImageNotReady: The PVC images/os, which is to be cloned, does not exist. Create it.",
  ],
  [
    "is larger than the disk",
    [dataSource("True")],
    [pvc("10.5Gi")],
    "DiskTooSmall: The disk has 10Gi, and the clone of images/os needs 10.5Gi. Set diskSize to 11Gi or more.",
  ],
  ["is as large as the disk", [dataSource("True")], [pvc("10Gi")], undefined],
  ["is larger, but on a file system", [dataSource("True")], [pvc("11Gi", "Filesystem")], undefined],
  ["is a snapshot", [dataSource("True", { snapshot: metadata })], [], undefined],
])("a clone of a DataSource that %s", async (_, sources, claims, failure) => {
  const cluster = createKubeVirt()
    .set(DataSources, ...sources)
    .set(PersistentVolumeClaims, ...claims);
  expect(await cluster.findFailure(CLONE)).toBe(failure);
});

it.each([
  [DataSources, "datasources.cdi.kubevirt.io in images"],
  [PersistentVolumeClaims, "persistentvolumeclaims in images"],
])("a source that is forbidden to read is not checked (%#)", async (kind, name) => {
  const cluster = createKubeVirt().set(DataSources, dataSource("True")).forbid(kind);
  expect(await cluster.check(CLONE)).toMatchObject({ failure: undefined, notChecked: [name] });
});

it("an imported disk needs CDI, and a container disk does not", async () => {
  const cluster = createKubeVirt().removeCrd(DataVolumes);
  expect(await cluster.findFailure({ diskSize: "1Gi" })).toContain(
    "StorageUnavailable: CDI, which fills disks, is not",
  );
  expect(await cluster.findFailure()).toBeUndefined();
});

it.each([
  ["10Gi", "DiskTooSmall: The disk has 10Gi, and the image default/os needs 20Gi. Set diskSize to 20Gi or more."],
  ["20Gi", undefined],
])("a disk of %s for a Harvester image of 20Gi", async (diskSize, failure) => {
  const cluster = createHarvester().set(HarvesterImages, buildImage("default/os", { virtualSize: 20 * GIB }));
  expect(await cluster.findFailure({ diskSize })).toBe(failure);
});

it("a missing Harvester image cannot be ignored", async () => {
  expect(await createHarvester().findFailure({ image: "default/missing", ignore: ["ImageNotReady"] })).toContain(
    'ImageNotReady: No image in default is named "missing". Import it',
  );
});
