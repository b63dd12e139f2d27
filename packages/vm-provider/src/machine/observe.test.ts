import type { VirtualMachineInstance } from "@nodeyard/types";
import { expect, it } from "vitest";
import { addressesOf, running } from "./observe.ts";

it.each<[string, VirtualMachineInstance["status"], string]>([
  ["is paused", { conditions: [{ type: "Paused", status: "True" }] }, "stopped Paused"],
  ["migrates", { migrationState: { targetNode: "b" } }, "running Migrating"],
  ["has migrated", { migrationState: { completed: true } }, "running Running"],
  ["has failed to migrate", { migrationState: { failed: true } }, "running Running"],
])("an instance that %s says so", (_, status, expected) => {
  const { state, reason } = running("The VM", { metadata: { name: "vm" }, spec: {}, status });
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
  expect(addressesOf(instance).map(({ address }) => address)).toEqual(["10.0.0.5", "2001:db8::5"]);
});
