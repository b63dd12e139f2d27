import { HarvesterAnnotation, type VirtualMachine, type VirtualMachineInstance } from "@nodeyard/types";
import { expect, it } from "vitest";
import {
  describeEvacuating,
  describeRunning,
  describeStopped,
  getAddresses,
  isStayingOff,
  isVmStopped,
} from "./observation.ts";

it.each<[string, VirtualMachineInstance["status"], string]>([
  ["is paused", { conditions: [{ type: "Paused", status: "True" }] }, "stopped Paused"],
  ["migrates", { migrationState: { targetNode: "b" } }, "running Migrating"],
  ["has migrated", { migrationState: { completed: true } }, "running Running"],
  ["has failed to migrate", { migrationState: { failed: true } }, "running Running"],
])("an instance that %s says so", (_, status, expected) => {
  const { state, reason } = describeRunning("The VM", { metadata: { name: "vm" }, spec: {}, status });
  expect(`${state} ${reason}`).toBe(expected);
});

it("a VM's addresses are the first of each family on each of its networks", () => {
  const interfaces = [
    { ipAddress: "10.42.0.0" },
    { name: "storage", ipAddress: "fe80::2" },
    { name: "lan", ipAddress: "10.0.0.5", ipAddresses: ["10.0.0.5", "10.0.0.200", "fe80::1", "2001:db8::5"] },
  ];
  const instance = {
    metadata: { name: "vm" },
    spec: { networks: [{ name: "lan" }, { name: "storage" }] },
    status: { interfaces },
  };
  expect(getAddresses(instance).map(({ address }) => address)).toEqual(["10.0.0.5", "2001:db8::5"]);
});

it("an instance that cannot be protected from a drain names the missing permissions", () => {
  const getMessage = (isProtected: boolean) =>
    describeRunning("The VM", { metadata: { name: "vm" }, spec: {} }, isProtected).message;
  expect(getMessage(false)).toContain("get and create poddisruptionbudgets");
  expect(getMessage(true)).not.toContain("drain");
});

it.each([
  ["by someone", undefined, false, "stopped Stopped: The VM is off"],
  ["by Harvester before it ran", "too big", false, "failed QuotaExceeded: The VM was halted by Harvester: too big"],
  ["by Harvester at a restart", "too big", true, "stopped QuotaExceeded: The VM was halted by Harvester: too big"],
])("a VM that was halted %s says so", (...[, cause, hasRun, expected]) => {
  const metadata = { name: "vm", annotations: cause ? { [HarvesterAnnotation.exceededQuota]: cause } : undefined };
  const spec = { runStrategy: "Halted", template: { spec: {} } };
  const { state, reason, message } = describeStopped("The VM", { metadata, spec }, hasRun);
  expect(`${state} ${reason}: ${message}`).toContain(expected);
});

it("an instance that blocks a drain is still running, and asks for its node to be drained", () => {
  const instance = { metadata: { name: "vm", uid: "boot" }, spec: {}, status: { nodeName: "a" } };
  expect(describeEvacuating("The VM", instance, "MigrationFailed")).toEqual({
    state: "running",
    reason: "HostDraining",
    message: "The VM has failed to migrate, and its host a is being drained. Its node is drained first.",
    isEvacuating: true,
    power: "On",
    bootId: "boot",
    addresses: [],
  });
});

it.each([
  ["Always", "Stopped", false, false],
  ["Always", "Stopped", true, true],
  ["Always", "Starting", true, false],
  ["Halted", "Starting", false, true],
])(
  "a VM with the strategy %s that shows %s, and has run: %s, is stopped: %s",
  (...[runStrategy, printableStatus, hasRun, expected]) => {
    const vm = { metadata: { name: "vm" }, spec: { runStrategy, template: { spec: {} } }, status: { printableStatus } };
    expect(isVmStopped(vm, hasRun)).toBe(expected);
  },
);

it.for<[string, Partial<VirtualMachine["spec"]>, string | undefined, string[], boolean]>([
  ["is halted", { runStrategy: "Halted" }, undefined, [], true],
  ["is halted, and still shuts down", { runStrategy: "Halted" }, "Running", [], false],
  ["was shut down from inside", { runStrategy: "RerunOnFailure" }, "Succeeded", [], true],
  ["has crashed", { runStrategy: "RerunOnFailure" }, "Failed", [], false],
  ["is being restarted", { runStrategy: "RerunOnFailure" }, undefined, ["Start"], false],
  ["always runs", { runStrategy: "Always" }, "Succeeded", [], false],
  ["always runs, in the older form", { running: true }, undefined, [], false],
])("whether a VM that %s stays off", ([, spec, phase, actions, expected]) => {
  const metadata = { name: "vm" };
  const status = { stateChangeRequests: actions.map((action) => ({ action })) };
  const instance = phase ? { metadata, spec: {}, status: { phase } } : undefined;
  expect(isStayingOff({ metadata, spec: { template: { spec: {} }, ...spec }, status }, instance)).toBe(expected);
});
