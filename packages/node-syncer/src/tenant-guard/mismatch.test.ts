import { expect, it } from "vitest";
import { WriteExpectations } from "../nodes/expectations.ts";
import { attributeNode, findMismatch } from "./mismatch.ts";

const TENANT = { namespace: "team-a", name: "vc" };
const syncedFor = (tenant?: string) => ({
  labels: { "vcluster.loft.sh/controlled-by": "nodeyard" },
  annotations: { "nodeyard.dev/synced": JSON.stringify({ tenant }) },
});
const [OURS, THEIRS, UNMARKED] = [syncedFor("team-a/vc"), syncedFor("team-b/vc"), syncedFor()];
const managedBy = (name: string) => ({ labels: { "vcluster.loft.sh/managed-by": name } });

function judge(metadata: object | undefined, ...facts: string[]) {
  const nodes = metadata ? [{ metadata: { name: "n1", ...metadata } }] : [];
  return findMismatch({
    hasSharedPod: () => facts.includes("shared"),
    hasHostPods: () => facts.includes("on host"),
    hasRunningPods: () => facts.includes("running"),
    hasKarpenter: () => facts.includes("karpenter.sh"),
    findNode: (attribution) => nodes.find((node) => attributeNode(node, TENANT) === attribution),
  });
}

it.each([
  ["an empty cluster", judge(undefined)],
  ["a tenant made again, while the host has its old pods", judge(undefined, "on host")],
  ["a tenant of version 0.1", judge(UNMARKED, "shared", "on host", "running")],
  ["an idle tenant of version 0.1", judge(UNMARKED)],
  ["a tenant whose Nodes name another, once it shares a pod", judge(THEIRS, "shared", "on host")],
  ["a tenant whose last pods the host has lost", judge(OURS, "running")],
  ["a tenant that has installed Karpenter", judge(OURS, "karpenter.sh", "shared", "on host")],
  ["a new vCluster with real nodes", judge(managedBy("vc"))],
])("%s is synced", (_, mismatch) => expect(mismatch).toBeUndefined());

it.each([
  ["another syncer's tenant", judge(THEIRS), 'n1 belongs to the tenant "team-b/vc"'],
  ["another vCluster with real nodes", judge(managedBy("other")), 'belongs to the tenant "other"'],
  ["a real cluster, or the host", judge({}, "running"), "it runs pods"],
  ["a cluster with auto nodes, while it has none", judge(undefined, "karpenter.sh"), "it serves karpenter.sh"],
  ["an idle cluster with Nodes", judge(UNMARKED, "on host"), "none of the tenant's pods"],
  ["a tenant of the same name on another host", judge(OURS, "on host", "running"), "none of the tenant's pods"],
])("%s is left alone", (_, mismatch, reason) => expect(mismatch).toContain(reason));

it("a write to the Node of an earlier tenant is not waited for", () => {
  const writes = new WriteExpectations();
  const nodeOf = (uid: string, resourceVersion: string) => ({ metadata: { name: "n1", uid, resourceVersion } });
  writes.record(nodeOf("old", "900"));
  expect([writes.isPending("n1", nodeOf("old", "899")), writes.isPending("n1", nodeOf("new", "3"))]).toEqual([
    true,
    false,
  ]);
});
