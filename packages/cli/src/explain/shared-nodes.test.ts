import type { Node, Pod } from "@nodeyard/types";
import { expect, it } from "vitest";
import { diagnoseBoundHostPod, diagnoseWithoutHost, explainPolicy } from "./shared-nodes.ts";

const pod: Pod = {
  metadata: { namespace: "team-a", name: "web" },
  spec: { containers: [], nodeSelector: { pool: "a" } },
  status: { conditions: [{ type: "PodScheduled", status: "False", message: "Insufficient cpu." }] },
};
const buildNode = (pool: string): Node => ({ metadata: { name: "n", labels: { pool } } });

it.each<[Node[], string, number, string, string]>([
  [[], "NoNodeMatches", 0, "EmptyPool", "pool=a"],
  [[buildNode("b")], "NoNodeMatches", 0, "EmptyPool", "pool=a"],
  [[buildNode("b"), buildNode("a"), buildNode("a")], "NotTolerated", 2, "PoolTainted", "From the nodes."],
  [[buildNode("a")], "Unschedulable", 1, "Unschedulable", "From the nodes."],
])("explains a confined pod from the nodes that match (%#)", (nodes, found, count, ...[reason, cause]) => {
  expect(
    explainPolicy(pod, "pools", nodes, { steps: [], reason: found, cause: "From the nodes.", fix: "" }),
  ).toMatchObject({
    steps: [{ kind: "policy", name: "pools", finding: expect.stringContaining(`which ${count} of the host's`) }],
    reason,
    cause: expect.stringContaining(cause),
  });
});

const copy = { metadata: { name: "n", labels: { "vcluster.loft.sh/fake-node": "true" } } };

it.each([
  ["copies of a host's", [copy], "0/3 nodes are available", "Unschedulable"],
  ["its own", [buildNode("a")], "0/1 nodes are available", undefined],
  ["none, though the scheduler has tried some", [], "0/3 nodes are available", "Unschedulable"],
  ["none", [], "no nodes available to schedule pods", undefined],
])("where a cluster's nodes are %s, only quotes the scheduler or goes on", (_, nodes, message, reason) => {
  const status = { conditions: [{ type: "PodScheduled", status: "False", message }] };
  expect(diagnoseWithoutHost({ ...pod, status }, nodes)?.reason).toBe(reason);
});

it.each([
  [false, "NodeNotSynced", "node-syncer runs in team-a"],
  [true, "NotReportedBack", "vCluster's log"],
])("explains a bound host pod by whether the tenant has its Node (%#)", (node, reason, fix) => {
  expect(diagnoseBoundHostPod({ ...pod, spec: { containers: [], nodeName: "n" } }, node)).toMatchObject({
    reason,
    fix: expect.stringContaining(fix),
  });
});
