import { hasEphemeralRoot } from "@nodeyard/auto-nodes/node-types";
import { expect, it } from "vitest";
import { buildTemplate, withInstance } from "../testing/objects.ts";

const container = { name: "os", containerDisk: { image: "old" } };
const data = { name: "data", dataVolume: { name: "data" } };
const dataVolume = (name: string) => ({
  metadata: { name },
  spec: { storage: { resources: { requests: { storage: "1Gi" } } } },
});

it("an image replaces the template's container disk, and the other disks boot after it", () => {
  const disks = [{ name: "data", bootOrder: 1 }, { name: "os" }];
  const type = withInstance(
    { volumes: [data, container], domain: { devices: { disks } } },
    { dataVolumeTemplates: [dataVolume("data")] },
  );
  const { template, dataVolumeTemplates } = buildTemplate(type, { image: "docker://new" }).manifest.spec;
  expect(template.spec.volumes).toEqual([{ name: "root", containerDisk: { image: "new" } }, data]);
  expect(template.spec.domain?.devices?.disks).toMatchObject([
    { name: "root", bootOrder: 1 },
    { name: "data", bootOrder: 2 },
  ]);
  expect(dataVolumeTemplates).toEqual([dataVolume("data")]);
});

it("an image that replaces the volume `root` also removes its DataVolume", () => {
  const type = withInstance(
    { volumes: [{ name: "root", dataVolume: { name: "old" } }] },
    { dataVolumeTemplates: [dataVolume("old")] },
  );
  expect(buildTemplate(type).manifest.spec.dataVolumeTemplates).toEqual([]);
});

it("without an image, diskSize and storageClassName change the DataVolume that the template boots from", () => {
  const type = withInstance({ volumes: [data] }, { dataVolumeTemplates: [dataVolume("data")] });
  expect(
    buildTemplate(type, { diskSize: "9Gi", storageClassName: "fast" }).manifest.spec.dataVolumeTemplates?.[0]?.spec,
  ).toEqual({
    storage: { storageClassName: "fast", resources: { requests: { storage: "9Gi" } } },
  });
});

it.each([
  ["diskSize and storageClassName need an image", withInstance({ volumes: [container] }), { diskSize: "9Gi" }],
  ["Set diskSize", {}, { image: "os:1", storageClassName: "fast" }],
  ["Set diskSize", {}, { dataSource: "os" }],
  ["All VMs would boot from one disk", withInstance({ volumes: [data] }), {}],
])("a disk is refused: %s (%#)", (message, type, fields) => {
  expect(() => buildTemplate(type, fields)).toThrow(message);
});

it.each([
  [undefined, "40Gi"],
  ["9Gi", "9Gi"],
])("on Harvester the diskSize %s gives a disk of %s", (diskSize, size) => {
  expect(buildTemplate({ diskSize }, { image: "os" }, "harvester").imageDisk).toEqual({ image: "os", size });
});

it.each([
  ["the first volume", [], true],
  ["the first disk", [{ name: "data" }, { name: "os" }], false],
  ["the lowest boot order", [{ name: "data" }, { name: "os", bootOrder: 3 }], true],
])("whether the root is ephemeral follows %s", (_, disks, expected) => {
  expect(
    hasEphemeralRoot({
      volumes: [{ name: "init", cloudInitNoCloud: {} }, container, data],
      domain: { devices: { disks } },
    }),
  ).toBe(expected);
});
