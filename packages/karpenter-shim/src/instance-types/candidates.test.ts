import { type NodeClaim, parseSelector, type ResourceList } from "@nodeyard/types";
import { expect, it } from "vitest";
import { GPU, setUpPool, small } from "../test-fixtures.ts";
import { listCandidates } from "./candidates.ts";

function list({ poolTypes, resolver }: ReturnType<typeof setUpPool>, selector = "", requests: ResourceList = {}) {
  const nodeClaim = { metadata: {}, spec: { requirements: parseSelector(selector), resources: { requests } } };
  return [...listCandidates(nodeClaim as NodeClaim, poolTypes, resolver.getLabelKeys())];
}

it.each<[string, ResourceList, string, string[]]>([
  ["come cheapest first, with devices last", { cpu: 1 }, "", ["small", "large", "gpu"]],
  ["have the devices that are asked for", { [GPU]: 1 }, "", ["gpu"]],
  ["leave memory for the kernel and the kubelet", { memory: "3900Mi" }, "", ["large"]],
  ["are none if nothing fits", { cpu: 9 }, "", []],
  ["meet requirements on their own labels, and ignore others", {}, "zone=c,team=x", ["large"]],
  ["are none for a pod that wants spot", {}, "karpenter.sh/capacity-type=spot", []],
  [
    "ignore consolidation's demand for spot",
    {},
    "karpenter.sh/capacity-type=spot,node.kubernetes.io/instance-type in (gpu)",
    ["gpu"],
  ],
])("candidates %s", (_, requests, selector, names) => {
  expect(list(setUpPool(), selector, requests).map(({ type }) => type.name)).toEqual(names);
});

it("gives one candidate for each zone that the NodeClaim allows", () => {
  const pool = setUpPool({}, [{ ...small, properties: { zone: "a,b,c" } }]);
  expect(list(pool, "topology.kubernetes.io/zone!=b")).toMatchObject([
    { zone: "a", properties: { zone: "a" } },
    { zone: "c", properties: { zone: "c" } },
  ]);
});

it("takes the value of a list that is asked for, and never a tenant's value for a wildcard", () => {
  expect(list(setUpPool(), "os=ubuntu")).toMatchObject([{ labels: { os: "ubuntu" }, properties: { os: "ubuntu" } }]);
  const named = setUpPool({ nodeTypeSelector: [{ property: "account", value: "ours" }] });
  expect(list(named, "account=theirs")).toEqual([]);
  expect(list(named)).toMatchObject([{ properties: { account: "ours" } }]);
  expect(list(setUpPool({}, [small]), "account=theirs").map(({ properties }) => properties)).toEqual([{}]);
});

it("labels a candidate with the properties that can be labels", () => {
  const properties = {
    region: "north",
    note: "two words",
    "kubevirt.vcluster.com/network-nameservers": "10.0.0.1,10.0.0.2",
    "karpenter.sh/nodepool": "x",
    "node.kubernetes.io/instance-type": "other",
    "beta.kubernetes.io/instance-type": "old",
  };
  const [candidate] = list(setUpPool({}, [{ ...small, properties }]));
  expect(candidate?.properties).toEqual({});
  expect(candidate?.labels).toEqual({
    region: "north",
    "topology.kubernetes.io/region": "north",
    "topology.kubernetes.io/zone": "global",
    "node.kubernetes.io/instance-type": "small",
    "beta.kubernetes.io/instance-type": "old",
    "vcluster.com/node-type": "small",
    "karpenter.sh/capacity-type": "on-demand",
    "kubernetes.io/arch": "amd64",
    "kubernetes.io/os": "linux",
    "vcluster.loft.sh/node-provider": "vms",
  });
});
