import { HarvesterImages } from "@nodeyard/types";
import { expect, it } from "vitest";
import { FakeCluster } from "../testing/fake-cluster.ts";
import { buildImage } from "../testing/objects.ts";
import { findImage } from "./image.ts";

const named = (key: string, displayName: string) => buildImage(key, {}, { displayName });
const cluster = new FakeCluster().set(
  HarvesterImages,
  named("default/a", "Ubuntu"),
  named("harvester-public/b", "Ubuntu"),
  named("default/c", "GNU/Linux"),
  named("vms/c", "Debian"),
  named("private/d", "Fedora"),
);

it.each([
  ["default/a", "default/a"],
  ["default/Ubuntu", "default/a"],
  ["Ubuntu", "harvester-public/b"],
  ["c", "vms/c"],
  ["GNU/Linux", "default/c"],
  ["private/Fedora", "private/d"],
])("%s is the image %s", async (reference, id) => {
  expect(await findImage(reference, "vms", cluster)).toEqual({
    id,
    storageClassName: "longhorn-os",
    isCdiBacked: false,
  });
});

it("an image in another namespace is not found by its name alone", async () => {
  await expect(findImage("Fedora", "vms", cluster)).rejects.toMatchObject({
    reason: "ImageNotReady",
    message: expect.stringMatching(
      /^No image in vms or harvester-public or default is named "Fedora".* There are "Debian", /,
    ),
  });
});

it("images that are forbidden to read name the missing permission", async () => {
  await expect(findImage("default/a", "vms", new FakeCluster().forbid(HarvesterImages))).rejects.toMatchObject({
    reason: "Forbidden",
    message: expect.stringContaining("Allow get, list and watch on virtualmachineimages"),
  });
});

const withCondition = (type: string, status: string, reason?: string) =>
  buildImage("vms/os", { progress: 42, conditions: [{ type, status, reason }] });

it.each([
  ["is being deleted", { ...buildImage("vms/os"), metadata: { namespace: "vms", name: "os", deletionTimestamp: "t" } }],
  ["has lost its data", withCondition("BackingImageMissing", "True")],
  ["failed (NotFound)", withCondition("Imported", "False", "NotFound")],
  ["failed (RetryLimitExceeded)", withCondition("RetryLimitExceeded", "True")],
  ["is still being imported (42%)", withCondition("Imported", "Unknown")],
  ["is still being imported (0%)", buildImage("vms/os", { storageClassName: undefined })],
])("an image is not ready that %s", async (state, image) => {
  await expect(findImage("os", "vms", new FakeCluster().set(HarvesterImages, image))).rejects.toMatchObject({
    reason: "ImageNotReady",
    message: expect.stringContaining(`vms/os ${state}`),
  });
});
