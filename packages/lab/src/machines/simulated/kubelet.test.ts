import { expect, it } from "vitest";
import { buildNode } from "./kubelet.ts";

const uninitialized = { key: "node.cloudprovider.kubernetes.io/uninitialized" };

it.each([
  [{}, {}, { spec: { taints: [] }, status: { allocatable: { cpu: "2", memory: "1948Mi", pods: "110" } } }],
  [{ "kube-reserved": "cpu=500m,memory=48Mi" }, {}, { status: { allocatable: { cpu: "1500m", memory: "1900Mi" } } }],
  [{}, { "hugepages-2Mi": "1Gi" }, { status: { capacity: { memory: "2Gi" }, allocatable: { memory: "924Mi" } } }],
  [{ "node-labels": "a=b,c=d" }, {}, { metadata: { labels: { a: "b", c: "d" } } }],
  [{ "cloud-provider": "external", "provider-id": "id" }, {}, { spec: { providerID: "id", taints: [uninitialized] } }],
])("registers a Node for the flags %j and the extra resources %j", (kubeletFlags, extra, expected) => {
  const resources = { cpu: 2, memory: "2Gi", ...extra };
  expect(
    buildNode({ name: "a", address: "10.77.1.1", resources, request: { taints: [], kubeletFlags } }),
  ).toMatchObject(expected);
});
