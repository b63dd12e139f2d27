import type { VirtualMachineInstance } from "@nodeyard/types";
import { expect, it } from "vitest";
import { ALL_HOSTS, type Host } from "../preflight/hosts.ts";
import { findHostDrainBlocker } from "./host-drain.ts";

const requested = { "harvesterhci.io/drain-requested": "true" };
const STATES = {
  "in use": {},
  cordoned: { unschedulable: true },
  "asked into maintenance": { annotations: requested },
  "forced into maintenance": { annotations: { ...requested, "harvesterhci.io/drain-forced": "true" } },
};
const hostOf = (name: string, { annotations, unschedulable }: { annotations?: object; unschedulable?: boolean } = {}) =>
  ALL_HOSTS.trim!({
    metadata: { name, annotations, labels: { name } },
    spec: { unschedulable },
    status: { conditions: [{ type: "Ready", status: "True" }] },
  } as unknown as Host);

it.each<[string, string, keyof typeof STATES, boolean]>([
  ["LiveMigrate", "unmigratable", "in use", false],
  ["LiveMigrate", "unmigratable", "cordoned", true],
  ["LiveMigrate", "migratable", "cordoned", false],
  ["LiveMigrateIfPossible", "unmigratable", "cordoned", true],
  ["None", "migratable", "cordoned", true],
  ["External", "unmigratable", "cordoned", false],
  ["External", "unmigratable", "asked into maintenance", false],
  ["External", "unmigratable", "forced into maintenance", true],
  ["LiveMigrate", "migratable", "forced into maintenance", false],
  ["LiveMigrate", "pinned", "forced into maintenance", true],
  ["LiveMigrate", "labelled Shutdown", "asked into maintenance", true],
  ["LiveMigrate", "labelled Shutdown", "in use", false],
])("with %s and %s, on a host that is %s, a VM makes way: %s", (...[evictionStrategy, kind, state, expected]) => {
  const instance = {
    metadata: { labels: { "harvesterhci.io/maintain-mode-strategy": kind.split(" ")[1] ?? "Migrate" } },
    spec: { evictionStrategy, nodeSelector: kind === "pinned" ? { name: "a" } : undefined },
    status: {
      nodeName: "a",
      conditions: [{ type: "LiveMigratable", status: kind === "unmigratable" ? "False" : "True" }],
    },
  } as unknown as VirtualMachineInstance;
  expect(findHostDrainBlocker(instance, [hostOf("a", STATES[state]), hostOf("b")]) !== undefined).toBe(expected);
});
