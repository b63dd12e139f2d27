import {
  BackingImages,
  CsiDrivers,
  CsiNodes,
  Deployments,
  LONGHORN_DRIVER,
  LONGHORN_NAMESPACE,
  LonghornNodes,
  LonghornSettings,
  Nodes,
} from "@nodeyard/types";
import { expect, it } from "vitest";
import { createHarvester, type FakeCluster } from "../testing/fake-cluster.ts";
import { buildLonghornNode, buildNode, GIB } from "../testing/objects.ts";

const namespace = LONGHORN_NAMESPACE;
const STRICT_LOCAL = { dataLocality: "strict-local" };
const NOT_READY = { conditions: [{ type: "Ready", status: "False", reason: "ManagerPodMissing" }] };
const setting = (name: string, value: string) => ({ metadata: { namespace, name }, value });
const csiNode = (...names: string[]) => ({
  metadata: { name: "a" },
  spec: { drivers: names.map((name) => ({ name })) },
});
/** The VM's host `a` has no Longhorn disk, and `b`, which runs no VMs, has one. */
const createDiskless = (parameters = {}) =>
  createHarvester(parameters).set(LonghornNodes, buildLonghornNode("a", { disks: {} }), buildLonghornNode("b"));

it.each<[string, FakeCluster]>([
  ["is healthy", createHarvester().set(CsiNodes, csiNode(LONGHORN_DRIVER))],
  ["has no disk on the VM's host", createDiskless()],
  ["is strict-local, with a disk on the VM's host", createHarvester(STRICT_LOCAL)],
  [
    "downloads its backing image itself",
    createHarvester({ backingImageDataSourceType: "download" }).set(BackingImages),
  ],
  [
    "has the class's tag",
    createHarvester({ nodeSelector: "ssd" }).set(LonghornNodes, buildLonghornNode("a", { tags: ["ssd"] })),
  ],
  ["may put all replicas on one host", createHarvester({ numberOfReplicas: "3", replicaSoftAntiAffinity: "enabled" })],
  [
    "is forbidden to read",
    createHarvester().forbid(LonghornNodes, LonghornSettings, BackingImages, CsiDrivers, CsiNodes, Deployments),
  ],
])("a Longhorn that %s passes without a warning", async (_, cluster) => {
  expect(await cluster.check()).toMatchObject({ failure: undefined, warnings: [], feasibleHosts: [{ name: "a" }] });
});

it.each<[string, FakeCluster]>([
  ["the CSIDriver driver.longhorn.io is missing", createHarvester().set(CsiDrivers)],
  ["no pod of longhorn-system/csi-provisioner is available", createHarvester().set(Deployments)],
  [
    "no host has a Longhorn manager that is ready",
    createHarvester().set(LonghornNodes, buildLonghornNode("a", {}, NOT_READY)),
  ],
  ['needs the node tag "ssd", which nothing in Longhorn has', createHarvester({ nodeSelector: "ssd" })],
  [
    'needs the disk tag "nvme", which nothing in Longhorn has',
    createHarvester({ diskSelector: "nvme" }).forbid(LonghornSettings),
  ],
  ["is strict-local, which rules out 3 replicas", createHarvester({ ...STRICT_LOCAL, numberOfReplicas: "3" })],
  ["rules out a shared disk that is not migratable", createHarvester({ ...STRICT_LOCAL, migratable: "false" })],
  [
    "Host a matches, but longhorn-os is strict-local, and no Longhorn disk on this host can take 40Gi",
    createDiskless(STRICT_LOCAL),
  ],
  [
    "Host a matches, but Longhorn's manager (ManagerPodMissing) does not run on it",
    createHarvester().set(LonghornNodes, buildLonghornNode("a", {}, NOT_READY), buildLonghornNode("b")),
  ],
  [
    "Host a matches, but Longhorn's manager (no Longhorn node) does not run",
    createHarvester().set(LonghornNodes, buildLonghornNode("b")),
  ],
  ["Host a matches, but Longhorn's CSI plugin does not run on it", createHarvester().set(CsiNodes, csiNode("other"))],
  [
    "Add its taints to Longhorn's taint-toleration setting",
    createHarvester()
      .set(CsiNodes, csiNode())
      .set(Nodes, buildNode("a", { spec: { taints: [{ key: "gpu", effect: "PreferNoSchedule" }] } })),
  ],
])("storage is unavailable: %s", async (message, cluster) => {
  expect((await cluster.check()).failure).toEqual({
    reason: "StorageUnavailable",
    message: expect.stringContaining(message),
  });
});

it("a disk that no Longhorn disk can hold is refused", async () => {
  expect(await createHarvester().findFailure({ diskSize: "2Ti" })).toContain(
    "StorageUnavailable: No Longhorn disk that longhorn-os may use can take a replica of 2048Gi. Add or free space",
  );
});

it.each([
  [[], "ImageNotReady: The image default/os has lost its backing image os. Import it again."],
  [
    [{ metadata: { namespace, name: "os" }, status: { virtualSize: 41 * GIB } }],
    "DiskTooSmall: The backing image os needs 41Gi. Raise diskSize.",
  ],
])("the backing image must exist and fit the disk (%#)", async (images, failure) => {
  expect(
    await createHarvester()
      .set(BackingImages, ...images)
      .findFailure(),
  ).toBe(failure);
});

it("too few hosts for the replicas is a warning, unless Longhorn refuses degraded volumes", async () => {
  const cluster = createHarvester({ numberOfReplicas: "2" });
  const shortage = "The storage class longhorn-os keeps 2 replicas, and only a can take one";
  expect(await cluster.check()).toMatchObject({
    failure: undefined,
    warnings: [`${shortage}, so disks will run degraded.`],
  });
  cluster.set(LonghornSettings, setting("allow-volume-creation-with-degraded-availability", "false"));
  expect(await cluster.findFailure()).toContain(`StorageUnavailable: ${shortage}. Add a disk on another host`);
});
