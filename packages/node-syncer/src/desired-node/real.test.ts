import { resolveSharedNodes, sharedNodesSchema } from "@nodeyard/config/shared-nodes";
import type { Node, ResourceList } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { trimHostNode } from "./host-node.ts";
import { createRealNodeBuilder } from "./real.ts";

const taint = (key: string, value?: string) => ({ key, value, effect: "NoSchedule" });
const INTERNAL = { type: "InternalIP", address: "192.0.2.7" };
const IMAGES = [{ names: ["registry.example/other-tenant:1"], sizeBytes: 1 }];
const HOST_NODE: Node = {
  metadata: { name: "n1", labels: { zone: "x" }, annotations: { note: "1" } },
  spec: { taints: [taint("gpu")], unschedulable: true, providerID: "aws:///i-123", podCIDR: "10.1.0.0/24" },
  status: {
    capacity: { cpu: "4" },
    allocatable: { cpu: "4", memory: "8Gi" },
    addresses: [INTERNAL],
    images: IMAGES,
    volumesInUse: ["other-tenant"],
  },
};

function build(values: object, hostNode: Partial<Node> = {}, otherRequests?: ResourceList) {
  const settings = resolveSharedNodes(sharedNodesSchema.parse({ mode: "all", ...values }), "team-a");
  return createRealNodeBuilder(settings)(trimHostNode({ ...HOST_NODE, ...hostNode }, settings), otherRequests);
}

it("copies a node without its provider ID, pod CIDR, volumes and images", () => {
  expect(build({})).toEqual({
    labels: { zone: "x" },
    annotations: { note: "1" },
    taints: [taint("gpu")],
    isCordoned: true,
    status: { capacity: { cpu: "4" }, allocatable: { cpu: "4", memory: "8Gi" }, addresses: [INTERNAL] },
    wasOnHost: true,
  });
});

it("copies images on request", () => expect(build({ copy: { images: true } }).status.images).toEqual(IMAGES));

describe("the lists under copy", () => {
  const KEYS = ["example.org/rack", "example.org/cost", "exampleXorg/rack", "other", "another"];
  const map = Object.fromEntries(KEYS.map((key) => [key, "1"]));
  const hostNode = {
    metadata: { name: "n1", labels: map, annotations: map },
    spec: { taints: KEYS.map((key) => taint(key)) },
  };

  it.each([
    [{}, KEYS],
    [{ allow: [] }, []],
    [{ allow: ["other"] }, ["other"]],
    [{ allow: ["example.org/*"], deny: ["*/cost"] }, ["example.org/rack"]],
    [{ deny: ["*/*"] }, ["other", "another"]],
    [{ allow: ["other|another", "(", ".*"] }, []],
  ])("as %j leave %j, and do not affect each other", (filter, expected) => {
    const getKeys = (copy: object) => {
      const { labels, annotations, taints } = build({ copy }, hostNode);
      return [Object.keys(labels), Object.keys(annotations), taints.map(({ key }) => key)];
    };
    expect(getKeys({ labels: filter })).toEqual([expected, KEYS, KEYS]);
    expect(getKeys({ annotations: filter })).toEqual([KEYS, expected, KEYS]);
    expect(getKeys({ taints: filter })).toEqual([KEYS, KEYS, expected]);
  });

  it.each([
    "nodeyard.dev/synced",
    "vcluster.loft.sh/controlled-by",
    "node.alpha.kubernetes.io/ttl",
    "volumes.kubernetes.io/controller-managed-attach-detach",
    "management.cattle.io/pod-requests",
    "kubectl.kubernetes.io/last-applied-configuration",
  ])("cannot allow %s", (key) => {
    const metadata = { name: "n1", annotations: { [key]: "1" } };
    expect(build({ copy: { annotations: { allow: [key] } } }, { metadata }).annotations).toEqual({});
  });
});

describe("taints", () => {
  it("are hidden if an enforced toleration covers them", () => {
    const spec = { taints: [taint("team", "a"), taint("gpu")] };
    const tolerations = ["team=a:NoSchedule", "gpu=other:NoSchedule"];
    expect(build({ tolerations }, { spec }).taints).toEqual([taint("gpu")]);
  });

  it.each([
    ["True", 0],
    ["False", 1],
  ])("for readiness: with Ready %s, %d is copied", (status, count) => {
    const hostNode = {
      spec: { taints: [taint("node.kubernetes.io/not-ready")] },
      status: { conditions: [{ type: "Ready", status }] },
    };
    expect(build({}, hostNode).taints).toHaveLength(count);
  });
});

const EXTERNAL = { type: "ExternalIP", address: "198.51.100.7" };
it.each([
  [[INTERNAL], [INTERNAL, { type: "ExternalIP", address: "192.0.2.7" }]],
  [
    [INTERNAL, EXTERNAL],
    [INTERNAL, EXTERNAL],
  ],
  [undefined, []],
])("copy.hostAddress turns %j into %j", (addresses, expected) => {
  expect(build({ copy: { hostAddress: true } }, { status: { addresses } }).status.addresses).toEqual(expected);
});

it("subtracts other pods' requests from allocatable, down to zero, and leaves the cached Node as it is", () => {
  const { status } = build({}, {}, { cpu: "1500m", memory: "9Gi" });
  expect([status.allocatable, status.capacity]).toEqual([{ cpu: "2500m", memory: "0" }, { cpu: "4" }]);
  expect(HOST_NODE.status?.allocatable).toEqual({ cpu: "4", memory: "8Gi" });
});
