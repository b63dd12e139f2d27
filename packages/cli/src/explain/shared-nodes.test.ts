import type { Node, Pod } from "@nodeyard/types";
import { expect, it } from "vitest";
import { diagnoseBoundHostPod, explainPolicy } from "./shared-nodes.ts";

const pod: Pod = {
  metadata: { namespace: "team-a", name: "web" },
  spec: { containers: [], nodeSelector: { pool: "a" } },
  status: { conditions: [{ type: "PodScheduled", status: "False", message: "Insufficient cpu." }] },
};
const buildNode = (pool: string, taint?: string): Node => ({
  metadata: { name: "n", labels: { pool } },
  spec: { taints: taint ? [{ key: taint, effect: "NoSchedule" }] : [] },
});

it.each<[Node[], number, string, string]>([
  [[], 0, "EmptyPool", "pool=a"],
  [[buildNode("b")], 0, "EmptyPool", "pool=a"],
  [[buildNode("b"), buildNode("a", "gpu"), buildNode("a", "spot")], 2, "PoolTainted", "gpu:NoSchedule"],
  [[buildNode("a", "gpu"), buildNode("a")], 2, "Unschedulable", "Insufficient cpu"],
])("explains a confined pod from the nodes that match (%#)", (nodes, count, reason, cause) => {
  expect(explainPolicy(pod, "pools", nodes)).toMatchObject({
    steps: [{ kind: "policy", name: "pools", finding: expect.stringContaining(`which ${count} of the host's`) }],
    reason,
    cause: expect.stringContaining(cause),
  });
});

it.each([
  [undefined, "NodeNotSynced", "node-syncer runs in team-a"],
  [buildNode("a"), "NotReportedBack", "vCluster's log"],
])("explains a bound host pod by whether the tenant has its Node (%#)", (node, reason, fix) => {
  expect(diagnoseBoundHostPod({ ...pod, spec: { containers: [], nodeName: "n" } }, node)).toMatchObject({
    reason,
    fix: expect.stringContaining(fix),
  });
});
