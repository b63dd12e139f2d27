// Which cluster is asked for what. e2e/cli has the same walk against real API servers.
import type { Client } from "@nodeyard/kube";
import type { KubeObject } from "@nodeyard/types";
import { expect, it } from "vitest";
import { buildNode, buildUnschedulable } from "./test-fixtures.ts";
import { tracePod } from "./trace.ts";

type Objects = Record<string, object[]>;

/** Serves objects by kind, and ignores selectors. */
function createCluster(objects: Objects): Client {
  const list = ({ kind }: { kind: string }) => (objects[kind] ?? []) as KubeObject[];
  return {
    list: (resource: { kind: string }) => Promise.resolve(list(resource)),
    listPages: (resource: { kind: string }) => list(resource).map((item) => ({ items: [item] })),
    fetchServerTime: () => Promise.resolve(undefined),
    get: (resource: { kind: string }, { name }: { name: string }) =>
      Promise.resolve(list(resource).find(({ metadata }) => metadata.name === name)),
  } as unknown as Client;
}

const status = buildUnschedulable();
const ref = { namespace: "shop", name: "web" };
const pod = { metadata: { ...ref, uid: "u" }, spec: { containers: [] }, status };
const buildHostPod = (uid: string, spec: object = {}) => ({
  metadata: { name: "copy", annotations: { "vcluster.loft.sh/object-uid": uid, "nodeyard.dev/placement-policy": "p" } },
  spec: { containers: [], ...spec },
  status,
});
const NodePool = [{ metadata: { name: "a" }, spec: { template: { spec: { nodeClassRef: { name: "a" } } } } }];
const syncError = { reason: "SyncError", message: "no" };
const nominated = { reason: "Nominated", message: "nodeclaim/a-1" };
const nodeClaim = {
  metadata: { name: "a-1", uid: "c", labels: { "karpenter.sh/nodepool": "a" } },
  spec: { nodeClassRef: { name: "a" } },
};
const deleting = { ...nodeClaim, metadata: { ...nodeClaim.metadata, deletionTimestamp: "2026-01-01T00:00:00Z" } };
const claim = { metadata: { name: "m", annotations: { "nodeyard.dev/node-claim-uid": "c" } }, spec: {} };
const bound = { Pod: [buildHostPod("u", { nodeName: "n" })], Node: [buildNode("n")] };

it.each<[string, Objects, Objects, string, string[]]>([
  ["a pod with no copy and no pool", {}, { Pod: [buildHostPod("other")] }, "NoNodeMatches", []],
  ["a copy that the host denied", { Event: [syncError] }, {}, "Denied", []],
  [
    "a copy on a later page, despite an earlier denial",
    { Event: [syncError] },
    { Pod: [buildHostPod("other"), buildHostPod("u")] },
    "EmptyPool",
    ["host pod", "policy"],
  ],
  ["a copy on a node that only the host has", {}, bound, "NodeNotSynced", ["host pod"]],
  ["a copy on a node that the tenant has too", { Node: bound.Node }, bound, "NotReportedBack", ["host pod"]],
  [
    "a copy into the host's pools",
    {},
    { Pod: [buildHostPod("u")], NodePool },
    "NoShim",
    ["host pod", "policy", "pool"],
  ],
  [
    "the tenant's NodeClaim to the host's MachineClaim",
    { NodePool, Event: [nominated], NodeClaim: [nodeClaim] },
    { MachineClaim: [claim] },
    "NoProvider",
    ["pool", "type", "claim"],
  ],
  ["a copy on a node that the host lacks", {}, { Pod: bound.Pod }, "NodeNotFound", ["host pod"]],
  ["no copy from a cluster that has pools", { NodePool }, bound, "NoShim", ["pool"]],
  ["no NodeClaim that is gone", { NodePool, Event: [nominated] }, {}, "NoShim", ["pool"]],
  [
    "no NodeClaim that is being deleted",
    { NodePool, Event: [nominated], NodeClaim: [deleting] },
    {},
    "NoShim",
    ["pool"],
  ],
])("follows %s", async (_, tenant, host, ...[reason, kinds]) => {
  const clusters = { host: createCluster(host), tenant: createCluster({ Pod: [pod], ...tenant }) };
  const explanation = await tracePod(clusters, ref);
  expect([explanation.reason, explanation.steps.map(({ kind }) => kind)]).toEqual([reason, ["pod", ...kinds]]);
});

it("looks for no copy when the host is the tenant", async () => {
  const host = createCluster({ Pod: [pod, buildHostPod("u")] });
  expect((await tracePod({ host, tenant: host }, ref)).reason).toBe("Unschedulable");
});

it("says where it looked for a pod of which there is no sign", async () => {
  const host = createCluster({});
  await expect(tracePod({ host, tenant: host }, ref)).rejects.toThrow("There is no pod web in the namespace shop.");
});
