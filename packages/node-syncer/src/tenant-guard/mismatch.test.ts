import { expect, it } from "vitest";
import { attributeNode, findMismatch } from "./mismatch.ts";

const TENANT = { namespace: "team-a", name: "vc" };
const buildSynced = (tenant?: string) => ({
  labels: { "vcluster.loft.sh/controlled-by": "nodeyard" },
  annotations: { "nodeyard.dev/synced": JSON.stringify({ tenant }) },
});
const [OURS, THEIRS, UNATTRIBUTED] = [buildSynced("team-a/vc"), buildSynced("team-b/vc"), buildSynced()];
const managedBy = (name: string) => ({ labels: { "vcluster.loft.sh/managed-by": name } });

function check(metadata: object | undefined, ...conditions: string[]) {
  const nodes = metadata ? [{ metadata: { name: "n1", ...metadata } }] : [];
  return findMismatch({
    hasSharedPod: () => conditions.includes("shared"),
    hasHostPods: () => conditions.includes("on host"),
    hasRunningPods: () => conditions.includes("running"),
    hasKarpenter: () => conditions.includes("karpenter.sh"),
    findNode: (attribution) => nodes.find((node) => attributeNode(node, TENANT) === attribution),
  });
}

it.each([
  ["an empty cluster", check(undefined)],
  ["a recreated tenant, while the host has its old pods", check(undefined, "on host")],
  ["a tenant of version 0.1", check(UNATTRIBUTED, "shared", "on host", "running")],
  ["an idle tenant of version 0.1", check(UNATTRIBUTED)],
  ["a tenant whose Nodes name another, once it shares a pod", check(THEIRS, "shared", "on host")],
  ["a tenant whose last pods the host has lost", check(OURS, "running")],
  ["a tenant that has installed Karpenter", check(OURS, "karpenter.sh", "shared", "on host")],
  ["a new vCluster with real nodes", check(managedBy("vc"))],
])("%s is synced", (_, mismatch) => expect(mismatch).toBeUndefined());

it.each([
  ["another syncer's tenant", check(THEIRS), 'n1 belongs to the tenant "team-b/vc"'],
  ["another vCluster with real nodes", check(managedBy("other")), 'belongs to the tenant "other"'],
  ["a real cluster, or the host", check({}, "running"), "it runs pods"],
  ["a cluster with auto nodes, while it has none", check(undefined, "karpenter.sh"), "it serves karpenter.sh"],
  ["an idle cluster with Nodes", check(UNATTRIBUTED, "on host"), "none of the tenant's pods"],
  ["a tenant of the same name on another host", check(OURS, "on host", "running"), "none of the tenant's pods"],
])("%s is left alone", (_, mismatch, reason) => expect(mismatch).toContain(reason));

it.each([
  [OURS, "tenant"],
  [THEIRS, "other"],
  [buildSynced("team-a/other"), "other"],
  [UNATTRIBUTED, "none"],
  [managedBy("vc"), "none"],
  [managedBy("other"), "other"],
  [{ labels: { ...UNATTRIBUTED.labels, ...managedBy("other").labels } }, "none"],
])("attributes a Node with %j to %s", (metadata, attribution) => {
  expect(attributeNode({ metadata: { name: "n1", ...metadata } }, TENANT)).toBe(attribution);
});
