import type { VirtualMachineInstance } from "@nodeyard/types";
import { expect, it } from "vitest";
import { ALL_HOSTS, type Host } from "../preflight/hosts.ts";
import { buildNode, type NodeChanges } from "../testing/objects.ts";
import { findHostDrainBlocker } from "./host-drain.ts";

const requested = { "harvesterhci.io/drain-requested": "true" };
const STATES = {
  "in use": {},
  cordoned: { spec: { unschedulable: true } },
  "asked into maintenance": { annotations: requested },
  "forced into maintenance": { annotations: { ...requested, "harvesterhci.io/drain-forced": "true" } },
};
const buildHost = (name: string, changes?: NodeChanges) => ALL_HOSTS.trim!(buildNode(name, changes) as Host);

it.each<[string, string, keyof typeof STATES, string | undefined]>([
  ["LiveMigrate", "unmigratable", "in use", undefined],
  ["LiveMigrate", "unmigratable", "cordoned", "NotMigratable"],
  ["LiveMigrate", "migratable", "cordoned", undefined],
  ["LiveMigrateIfPossible", "unmigratable", "cordoned", "NotMigratable"],
  ["None", "migratable", "cordoned", "NotMigratable"],
  ["External", "unmigratable", "cordoned", undefined],
  ["External", "unmigratable", "asked into maintenance", undefined],
  ["External", "unmigratable", "forced into maintenance", "NotMigratable"],
  ["LiveMigrate", "migratable", "forced into maintenance", undefined],
  ["LiveMigrate", "pinned", "forced into maintenance", "NoTargetHost"],
  ["LiveMigrate", "labelled Shutdown", "asked into maintenance", "ShutdownLabel"],
  ["LiveMigrate", "labelled Shutdown", "in use", undefined],
])("with %s and %s, on a host that is %s, the drain blocker is %s", (...[evictionStrategy, kind, state, expected]) => {
  const instance = {
    metadata: { labels: { "harvesterhci.io/maintain-mode-strategy": kind.split(" ")[1] ?? "Migrate" } },
    spec: { evictionStrategy, nodeSelector: kind === "pinned" ? { "kubernetes.io/hostname": "a" } : undefined },
    status: {
      nodeName: "a",
      conditions: [{ type: "LiveMigratable", status: kind === "unmigratable" ? "False" : "True" }],
    },
  } as unknown as VirtualMachineInstance;
  expect(findHostDrainBlocker(instance, [buildHost("a", STATES[state]), buildHost("b")])).toBe(expected);
});
