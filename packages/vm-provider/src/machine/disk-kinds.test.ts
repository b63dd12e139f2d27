import type { VirtualMachine } from "@nodeyard/types";
import { expect, it } from "vitest";
import { hasDiskKind, toDiskLocation } from "./disk-kinds.ts";

it.each([
  [false, false, {}],
  [true, false, { disks: "image" }],
  [false, true, { disks: "dataVolume" }],
  [true, true, { disks: "image,dataVolume" }],
])("an image disk (%s) and a DataVolume (%s) are stored as %j", (hasImage, hasDataVolume, location) => {
  const spec = { dataVolumeTemplates: hasDataVolume ? [{}] : [] } as VirtualMachine["spec"];
  expect(toDiskLocation(hasImage, spec)).toStrictEqual(location);
  expect([hasDiskKind(location, "image"), hasDiskKind(location, "dataVolume")]).toEqual([hasImage, hasDataVolume]);
});
