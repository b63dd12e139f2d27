import type { Domain } from "@nodeyard/types";
import { expect, it } from "vitest";
import { overcommit } from "./mutate-vm.ts";

it.each([
  [undefined, [], { cpu: "400m", memory: "5461Mi" }],
  ['{"cpu":200,"memory":200}', [], { cpu: "2", memory: "4Gi" }],
  [undefined, [{ name: "gpu", deviceName: "nvidia.com/A10" }], { cpu: "400m", memory: "8Gi" }],
])("with the setting %s and the devices %j requests %j", (setting, hostDevices, requests) => {
  const domain: Domain = {
    resources: { limits: { cpu: "4", memory: "8Gi" }, requests: { cpu: "3" } },
    devices: { hostDevices },
  };
  overcommit(domain, setting);
  expect(domain.resources?.requests).toEqual(requests);
});

it("refuses a VM without a memory limit", () => {
  expect(() => overcommit({})).toThrow("needs a memory limit");
});
