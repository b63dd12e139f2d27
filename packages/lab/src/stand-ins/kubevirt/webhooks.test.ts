import type { VirtualMachine } from "@nodeyard/types";
import { expect, it } from "vitest";
import { validateVm } from "./webhooks.ts";

it.each([
  [[], {}, {}],
  [["the run strategy is not known"], { runStrategy: "Sometimes" }, {}],
  [["running and runStrategy exclude each other"], { running: false }, {}],
  [["the size conflicts with the instancetype"], { instancetype: { name: "u1" } }, { domain: { cpu: { cores: 2 } } }],
  [["a name or a boot order is used twice"], {}, { volumes: [{ name: "a" }, { name: "a" }] }],
  [["a disk has no volume"], {}, { domain: { devices: { disks: [{ name: "a" }] } } }],
  [["networks and interfaces do not match"], {}, { networks: [{ name: "a" }] }],
  [["no volume uses a DataVolume template"], { dataVolumeTemplates: [{ metadata: { name: "a" } }] }, {}],
])("finds %j", (expected, spec, instance) => {
  const vm = { metadata: { name: "a" }, spec: { runStrategy: "Always", ...spec, template: { spec: instance } } };
  const broken = Object.entries(validateVm(vm as VirtualMachine)).filter(([, isBroken]) => isBroken);
  expect(broken.map(([rule]) => rule)).toEqual(expected);
});
