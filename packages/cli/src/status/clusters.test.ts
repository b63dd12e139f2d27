import { TENANT_CLUSTER_LABEL } from "@nodeyard/types";
import { expect, it } from "vitest";
import { buildPod, DEMO, JOINABLE } from "../hosted/test-fixtures.ts";
import { buildClusterRows } from "./clusters.ts";

const metadata = { namespace: "team", name: "demo-status", labels: { [TENANT_CLUSTER_LABEL]: "demo" } };
const data = {
  spec: JSON.stringify({ version: "v1.35.0", etcdMembers: 3 }),
  cluster: JSON.stringify({ ...JOINABLE, problems: [{ reason: "Webhook", message: "\u009b2J" }] }),
  "pod.etcd-0": '{"lastBackup": "2026-01-02T00:00:00Z"}',
  "pod.etcd-1": '{"lastBackup": "2026-01-01T00:00:00Z"}',
  "pod.etcd-2": '{"lastBackup": "2026-01-03T00:00:00Z"}',
};
const pods = [buildPod("cp"), buildPod("etcd-0"), buildPod("etcd-1", {})];
const objects = { statuses: [{ metadata, data }], pods, forbidden: [] };

it("describes a cluster by its status and the pods that exist", () => {
  expect(buildClusterRows(objects)).toEqual([
    {
      ...DEMO,
      phase: "Available",
      message: "Ready.",
      version: "v1.34.3",
      wantedVersion: "v1.35.0",
      endpoint: "lb:443",
      etcdMembers: 3,
      etcdMembersReady: 1,
      lastBackup: "2026-01-02T00:00:00Z",
      problems: ["?2J"],
    },
  ]);
});

it.each([
  ["no pods", { pods: [] }, "Pending", "has no pod"],
  ["pods that may not be listed", { forbidden: ["team"] }, "Unknown", "may not list"],
  ["a status that is not JSON", { statuses: [{ metadata, data: { spec: "{" } }] }, "Unknown", "cannot be read"],
])("shows a cluster with %s", (_, change, phase, message) => {
  expect(buildClusterRows({ ...objects, ...change })).toMatchObject([
    { phase, message: expect.stringContaining(message) },
  ]);
});

it("leaves out other namespaces, and other ConfigMaps that have the label", () => {
  expect(buildClusterRows(objects, "other")).toEqual([]);
  expect(buildClusterRows({ ...objects, statuses: [{ metadata: { ...metadata, name: "copy" } }] })).toEqual([]);
});
