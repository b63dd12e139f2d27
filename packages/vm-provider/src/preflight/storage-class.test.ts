import { Nodes, StorageClasses, StorageProfiles } from "@nodeyard/types";
import { expect, it } from "vitest";
import { createHarvester, createKubeVirt } from "../testing/fake-cluster.ts";
import { buildNode, GIB } from "../testing/objects.ts";

const DISK = { diskSize: "10Gi", storageClassName: "local" };

it.each([
  [undefined, "The disk names no storage class, and the cluster has no default."],
  ["", "An empty storageClassName turns provisioning off."],
  ["fast", "The storage class fast does not exist."],
])("the storageClassName %j is refused, with the classes that exist", async (storageClassName, problem) => {
  expect(await createKubeVirt().findFailure({ ...DISK, storageClassName })).toBe(
    `StorageClassMissing: ${problem} Set storageClassName to one of local.`,
  );
});

it("a cluster with no class is told to create one, and a Harvester image to be imported again", async () => {
  expect(await createKubeVirt().set(StorageClasses).findFailure(DISK)).toContain("does not exist. Create one.");
  expect(await createHarvester().set(StorageClasses).findFailure()).toBe(
    "StorageClassMissing: The storage class longhorn-os of the image default/os does not exist. Import the image again.",
  );
});

const defaultClass = (
  name: string,
  creationTimestamp: string,
  annotation = "storageclass.kubernetes.io/is-default-class",
) => ({
  metadata: { name, creationTimestamp, annotations: { [annotation]: "true" } },
});

it.each([
  ["new", [defaultClass("old", "2024"), defaultClass("new", "2025")]],
  [
    "virt",
    [defaultClass("new", "2025"), defaultClass("virt", "2024", "storageclass.kubevirt.io/is-default-virt-class")],
  ],
])("of several default classes, the disk is charged to %s", async (name, classes) => {
  const { demand } = await createKubeVirt()
    .set(StorageClasses, ...classes)
    .check({ diskSize: "10Gi" });
  expect(demand.objectUsage[`${name}.storageclass.storage.k8s.io/requests.storage`]).toBe(10 * GIB);
});

it("classes that are forbidden to read are not checked, and the disk still counts against quotas", async () => {
  expect(await createKubeVirt().forbid(StorageClasses).check(DISK)).toMatchObject({
    failure: undefined,
    notChecked: ["storageclasses.storage.k8s.io"],
    demand: { objectUsage: { "requests.storage": 10 * GIB } },
  });
});

it.each([
  [[], expect.stringContaining("StorageUnavailable: CDI knows no access mode for the storage class local.")],
  [[{ accessModes: ["ReadWriteOnce"] }], undefined],
])("a StorageProfile with the claimPropertySets %j", async (claimPropertySets, failure) => {
  const cluster = createKubeVirt().set(StorageProfiles, { metadata: { name: "local" }, status: { claimPropertySets } });
  expect(await cluster.findFailure(DISK)).toEqual(failure);
});

it("a host must be in one of the class's allowedTopologies", async () => {
  const allowedTopologies = ["1", "2"].map((rack) => ({ matchLabelExpressions: [{ key: "rack", values: [rack] }] }));
  const cluster = createKubeVirt().set(StorageClasses, { metadata: { name: "local" }, allowedTopologies });
  expect(await cluster.findFailure(DISK)).toContain("the storage class local makes disks only where rack=1 or rack=2.");
  cluster.set(Nodes, buildNode("a"), buildNode("b", { labels: { rack: "2" } }));
  expect((await cluster.check(DISK)).feasibleHosts).toMatchObject([{ name: "b" }]);
});
