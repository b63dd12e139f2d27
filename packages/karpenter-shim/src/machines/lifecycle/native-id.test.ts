import { type KubeObject, type MachineClaim, type Node, type NodeClaim, NodeyardLabel } from "@nodeyard/types";
import { expect, it } from "vitest";
import { buildSettings, fakeClaim, fakeLister, fakeNode, fakeNodeClaim } from "../../test-fixtures.ts";
import { getNodeKey } from "../claim.ts";
import { buildEarlyNode } from "../early-node.ts";
import { findProviderIdProblem } from "./native-id.ts";

const [ID, GCE_ID] = ["aws:///z/i-1", "gce://p/z/vm"];
const settings = buildSettings();

function buildClaim(providerID?: string, name = "m"): MachineClaim {
  const claim = fakeClaim({ metadata: { name }, status: { providerID } });
  return { ...claim, spec: { ...claim.spec, nativeProviderID: true } };
}

function buildNode(providerID?: string, name = "m", claimName = name): Node {
  const { status } = fakeNode({ nodeInfo: { kubeletVersion: "v1.34.3" } } as Node["status"]);
  return { metadata: { name, labels: { [NodeyardLabel.claim]: claimName } }, spec: { providerID }, status };
}

const buildNodeClaim = (providerID: string): NodeClaim => ({ ...fakeNodeClaim(), status: { providerID } });

function index<T extends KubeObject>(objects: T[], getKey: (object: T, name: string) => string | undefined) {
  const byIndex = (name: string, key: string) => objects.filter((object) => getKey(object, name) === key);
  return { ...fakeLister(...objects), byIndex };
}

interface Others {
  claims?: MachineClaim[];
  nodeClaims?: NodeClaim[];
  nodes?: Node[];
  own?: NodeClaim;
}

it.each<[string, string | undefined, Others, string | undefined]>([
  ["nothing is known yet", undefined, {}, undefined],
  ["its kubelet is first", undefined, { nodes: [buildNode()] }, "NoProviderID"],
  ["only the tenant has given an ID", undefined, { nodes: [buildNode(ID)] }, "NoProviderID"],
  ["its kubelet is first on GCE", undefined, { nodes: [buildNode(undefined, "vm", "m")] }, "NoProviderID"],
  ["its Node agrees", ID, { nodes: [buildNode(ID)] }, undefined],
  ["its Node on GCE agrees", GCE_ID, { nodes: [buildNode(GCE_ID, "vm", "m")] }, undefined],
  ["its Node on GCE is not named like its VM", GCE_ID, { nodes: [buildNode()] }, "NodeNameMismatch"],
  ["its Node has another ID", ID, { nodes: [buildNode("k3s://m")] }, "ProviderIDMismatch"],
  ["its Node on GCE has another ID", GCE_ID, { nodes: [buildNode("k3s://vm", "vm", "m")] }, "ProviderIDMismatch"],
  ["another claim has the ID", ID, { claims: [buildClaim(ID, "other")] }, "DuplicateProviderID"],
  ["another NodeClaim has it", ID, { nodeClaims: [buildNodeClaim(ID)] }, "DuplicateProviderID"],
  ["another Node has it", ID, { nodes: [buildNode(ID, "other")] }, "DuplicateProviderID"],
  ["an earlier VM's Node has it", GCE_ID, { nodes: [buildNode(GCE_ID, "vm", "old")] }, "DuplicateProviderID"],
  ["it had the ID first", ID, { claims: [buildClaim(ID, "other")], own: buildNodeClaim(ID) }, undefined],
])("finds a machine's problem when %s", (_, id, others, expected) => {
  const { claims = [], nodeClaims = [], nodes = [], own = fakeNodeClaim() } = others;
  const claim = buildClaim(id);
  const listers = {
    claims: index([claim, ...claims], ({ status }) => status?.providerID),
    nodeClaims: index([own, ...nodeClaims], ({ status }) => status?.providerID),
    nodes: index(nodes, (node, name) => (name === "claim" ? getNodeKey(node, settings) : node.spec?.providerID)),
  };
  expect(findProviderIdProblem(listers, { claim, nodeClaim: own })).toBe(expected);
});

it("gives an early Node the taints and labels that its kubelet would have registered with", () => {
  const nodeRegistration = {
    taints: [{ key: "slow", effect: "NoSchedule" }],
    kubeletExtraArgs: [{ name: "node-labels", value: "rack=7,row=b" }],
  };
  const config = { join: { externalCloudProvider: true }, privateNodes: { joinNode: { nodeRegistration } } };
  const { metadata, spec } = buildEarlyNode("m", ID, fakeNodeClaim(), buildSettings({}, config));
  expect(metadata.labels).toEqual({ "kubernetes.io/hostname": "m", "nodeyard.dev/claim": "m", rack: "7", row: "b" });
  expect(spec?.taints?.map(({ key }) => key)).toEqual([
    "karpenter.sh/unregistered",
    "slow",
    "node.cloudprovider.kubernetes.io/uninitialized",
  ]);
});
