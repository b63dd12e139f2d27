import type { Pod, PodSpec } from "@nodeyard/types";
import { expect, it } from "vitest";
import { isTiedToNode, selectAgentNamespaces } from "./node-agents.ts";

const requiring = (term: object) => ({
  affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [term] } } },
});
const hostname = "kubernetes.io/hostname";

it.each<[Partial<Pod["metadata"]>, Partial<PodSpec>, boolean]>([
  [{}, { nodeSelector: { pool: "a" } }, false],
  [{}, { nodeSelector: { [hostname]: "a" } }, true],
  [{}, requiring({ matchFields: [{ key: "metadata.name", operator: "In", values: ["a"] }] }), true],
  [{}, requiring({ matchExpressions: [{ key: hostname, operator: "NotIn", values: ["b"] }] }), false],
  [{ ownerReferences: [{ apiVersion: "v1", kind: "Node", name: "a", uid: "a" }] }, {}, true],
  [{ managedFields: [{ fieldsV1: { "f:spec": { "f:nodeName": {} } } }] }, {}, true],
  [{ managedFields: [{ fieldsV1: { "f:spec": { "f:containers": {} } } }] }, {}, false],
])("a pod with %j and %j is tied to its node: %s", (metadata, spec, isTied) => {
  const pod = { metadata: { name: "a", ...metadata }, spec: { containers: [], nodeName: "a", ...spec } };
  expect(isTiedToNode(pod)).toBe(isTied);
});

it.each<[string, string[], string[][], string[]]>([
  ["is on the only node", [], [["a"]], ["a"]],
  ["is on all but the newest node", [], [[], ["a"], ["a"]], ["a"]],
  ["is on one node of two", [], [["a"], []], []],
  ["is known, and not yet on a new node", ["a"], [[], ["a"]], ["a"]],
  ["is known, in a pool with no node", ["a"], [], ["a"]],
  ["has gone", ["a"], [[]], []],
])("a namespace whose tied pod %s", (_, known, byNode, selected) => {
  const sets = byNode.map((each) => new Set(each));
  expect(selectAgentNamespaces(known, sets)).toEqual(selected);
});
