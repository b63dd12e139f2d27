import { type Node, Nodes } from "@nodeyard/types";
import { expect, it } from "vitest";
import { createKubeVirt } from "../testing/fake-cluster.ts";
import { buildNode, withInstance } from "../testing/objects.ts";

const GPU = { "nvidia.com/T4": "1" };
const CORDONED = { spec: { unschedulable: true } };
const selector = { hostSelector: [{ key: "gpu.present", operator: "In", values: ["true"] }] };
const devices = { devices: [{ deviceName: "nvidia.com/T4" }] };
const createCluster = (...nodes: Node[]) => createKubeVirt().set(Nodes, ...nodes);

it.each<[string, Node[], object, string]>([
  ["no host has a similar label", [buildNode("b"), buildNode("a")], {}, "Label one of a, b, or fix hostSelector."],
  [
    "there are many hosts",
    ["a", "b", "c", "d", "e", "f"].map((name) => buildNode(name)),
    {},
    "Label one of a, b, c, d, e or another host, or fix hostSelector.",
  ],
  [
    "a host has a similar label",
    [buildNode("a"), buildNode("b", { labels: { "nvidia.com/GPU-present": "true" } })],
    {},
    "Host b has nvidia.com/GPU-present=true. Label it gpu.present=true, or fix hostSelector.",
  ],
  [
    "a host has the device",
    [buildNode("a", { labels: { "gpu.present": "no" } }), buildNode("b", { allocatable: GPU })],
    devices,
    "Host b has the device. Label it gpu.present=true, or fix hostSelector.",
  ],
])("a selector that matches nothing gets a hint when %s", async (_, nodes, type, hint) => {
  expect(await createCluster(...nodes).findFailure({ ...selector, ...type })).toBe(
    `NoHostMatches: No host matches gpu.present=true. ${hint}`,
  );
});

it("a cluster with no hosts says so", async () => {
  expect(await createCluster().findFailure()).toBe(
    "NoHostMatches: The cluster has no hosts. Add one, or fix clusterRef.",
  );
});

it("the message names the first host by name, and counts the others", async () => {
  expect(await createCluster(...["b", "a", "c"].map((name) => buildNode(name, CORDONED))).findFailure()).toBe(
    "HostUnschedulable: Host a matches, but it is cordoned. Uncordon it. The same check fails on 2 more.",
  );
});

it("the message names the host that passed the most filters", async () => {
  const cluster = createCluster(
    buildNode("a", CORDONED),
    buildNode("b", { allocatable: { "devices.kubevirt.io/kvm": "0" } }),
  );
  expect(await cluster.findFailure()).toContain("NoVirtualization: Host b");
});

it("the message names the host with the device, and not a healthy one without", async () => {
  const cluster = createCluster(buildNode("a"), buildNode("b", { ...CORDONED, allocatable: GPU }));
  expect(await cluster.findFailure(devices)).toContain("HostUnschedulable: Host b");
});

it("a host must match one affinity term, by its labels or its name", async () => {
  const nodeSelectorTerms = [
    { matchExpressions: [{ key: "rack", operator: "Exists" }] },
    { matchFields: [{ key: "metadata.name", operator: "In", values: ["c"] }] },
  ];
  const type = withInstance({
    affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } },
  });
  const cluster = createCluster(buildNode("a", { labels: { rack: "1" } }), buildNode("b"), buildNode("c"));
  expect((await cluster.check(type)).feasibleHosts).toMatchObject([{ name: "a" }, { name: "c" }]);
});

it.each([
  ["NoHostMatches", selector, "No host matches"],
  ["HostUnschedulable", {}, "it is cordoned"],
])("an ignored %s is a warning, and leaves the hosts unknown", async (reason, type, message) => {
  const cluster = createCluster(buildNode("a", CORDONED));
  expect(await cluster.check(type)).toMatchObject({ failure: { reason }, feasibleHosts: [] });
  expect(await cluster.check({ ...type, ignore: [reason] })).toMatchObject({
    failure: undefined,
    feasibleHosts: undefined,
    warnings: [expect.stringContaining(message)],
  });
});
