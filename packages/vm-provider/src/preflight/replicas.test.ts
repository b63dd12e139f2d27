import type { LonghornNode, StorageClass } from "@nodeyard/types";
import { expect, it } from "vitest";
import { findReplicaHosts, getReplicaPolicy, getReplicaSpec } from "./replicas.ts";

interface Case {
  node?: object;
  disk?: object;
  state?: object;
  parameters?: Record<string, string>;
  settings?: Record<string, string>;
}

const conditions = ["Ready", "Schedulable"].map((type) => ({ type, status: "True" }));

it.each<[string, Case, boolean]>([
  ["an empty disk", {}, true],
  ["a node that is being evicted", { node: { evictionRequested: true } }, false],
  ["a disk with scheduling disabled", { disk: { allowScheduling: false } }, false],
  ["a disk that is not ready", { state: { conditions: [] } }, false],
  ["a disk that is three quarters full", { state: { storageAvailable: 25 } }, false],
  [
    "the same, with a lower minimum",
    { state: { storageAvailable: 25 }, settings: { "storage-minimal-available-percentage": "10" } },
    true,
  ],
  [
    "a disk with just enough unscheduled space",
    { state: { storageScheduled: 50 }, disk: { storageReserved: 10 } },
    true,
  ],
  [
    "a disk with too little unscheduled space",
    { state: { storageScheduled: 51 }, disk: { storageReserved: 10 } },
    false,
  ],
  [
    "the same, over-provisioned for its engine",
    { state: { storageScheduled: 99 }, settings: { "storage-over-provisioning-percentage": '{"v1":"200"}' } },
    true,
  ],
  ["a disk with one of two tags", { disk: { tags: ["ssd"] }, parameters: { diskSelector: "ssd, fast" } }, false],
  ["a tagged node, with no selector", { node: { tags: ["x"] } }, true],
  [
    "the same, where that is not allowed",
    { node: { tags: ["x"] }, settings: { "allow-empty-node-selector-volume": "false" } },
    false,
  ],
])("a replica of 40 on %s", (_, { node, disk, state, parameters, settings = {} }, fits) => {
  const longhornNode = {
    metadata: { name: "h" },
    spec: { allowScheduling: true, disks: { d: { allowScheduling: true, ...disk } }, ...node },
    status: { conditions, diskStatus: { d: { conditions, storageMaximum: 100, storageAvailable: 100, ...state } } },
  } as LonghornNode;
  const storageClass: StorageClass = { metadata: { name: "c" }, provisioner: "", parameters };
  const policy = getReplicaPolicy(
    { get: (name) => ({ metadata: { name }, value: settings[name] ?? "" }) },
    storageClass,
  );
  expect(findReplicaHosts([longhornNode], getReplicaSpec(storageClass, 40), policy).has("h")).toBe(fits);
});
