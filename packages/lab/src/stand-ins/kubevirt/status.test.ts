import type { Condition, Pod, VirtualMachineInstance } from "@nodeyard/types";
import { expect, it } from "vitest";
import {
  buildMissingClaimStatus,
  buildSchedulingStatus,
  buildVmStatus,
  type InstanceStatus,
  isMigratable,
} from "./status.ts";

const buildInstance = (status: InstanceStatus): VirtualMachineInstance => ({
  metadata: { name: "a" },
  spec: {},
  status,
});
const buildUnschedulable = (message: string): Condition[] => [{ type: "PodScheduled", status: "False", message }];

it.each([
  ["Running", { phase: "Running" }],
  ["Starting", { phase: "Scheduling" }],
  ["ErrorUnschedulable", { phase: "Scheduling", conditions: buildUnschedulable("full") }],
  ["ErrorPvcNotFound", buildMissingClaimStatus("vms/disk")],
])("prints a VM as %s", (printed, status) => {
  expect(buildVmStatus(buildInstance(status)).printableStatus).toBe(printed);
});

it("keeps the scheduler's first message until the pod has a node", () => {
  const instance = buildInstance({ phase: "Scheduling", conditions: buildUnschedulable("first") });
  const pod = { metadata: { name: "a" }, status: { conditions: buildUnschedulable("second") } } as Pod;
  expect(buildSchedulingStatus(instance, pod).conditions?.[1]?.message).toBe("first");
  expect(
    buildSchedulingStatus(instance, { ...pod, spec: { nodeName: "host", containers: [] } }).conditions,
  ).toHaveLength(1);
});

it.each([
  [{}, "ReadWriteMany", true],
  [{}, "ReadWriteOnce", false],
  [{ gpus: [{ name: "gpu", deviceName: "nvidia.com/A10" }] }, "ReadWriteMany", false],
  [{ interfaces: [{ name: "default", bridge: {} }] }, "ReadWriteMany", false],
])("can migrate the devices %j on a %s disk: %s", (devices, mode, expected) => {
  const spec = { domain: { devices }, networks: [{ name: "default", pod: {} }] };
  expect(isMigratable(spec, [{ metadata: { name: "disk" }, spec: { accessModes: [mode] } }])).toBe(expected);
});
