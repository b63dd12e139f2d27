import { resolveSharedNodes, sharedNodesSchema } from "@nodeyard/config/shared-nodes";
import { type Labels, matchesSelector, type Node, type NodeStatus } from "@nodeyard/types";
import { expect, it } from "vitest";
import { buildFakeNode } from "./fake.ts";
import { trimHostNode } from "./host-node.ts";

const PLATFORM = { "kubernetes.io/arch": "s390x", "kubernetes.io/os": "windows" };

const getSettings = (mode: string, nodeSelector?: string) =>
  resolveSharedNodes(sharedNodesSchema.parse({ mode, nodeSelector }), "team-a");

const buildNode = (labels: Labels): Node => ({
  metadata: { name: "n1", labels, annotations: { note: "1" } },
  status: {
    capacity: { cpu: "4" },
    conditions: [
      { type: "DiskPressure", status: "True" },
      { type: "Ready", status: "False", message: "no network" },
    ],
    nodeInfo: { architecture: "ppc64le", operatingSystem: "aix" } as NodeStatus["nodeInfo"],
  },
});

it.each([
  ["all", undefined, "b", true],
  ["used", undefined, "b", true],
  ["selector-and-used", "pool=a", "b", true],
  ["selector", "pool=a", "a", true],
  ["selector", "pool=a", "b", false],
  ["fake", "pool=a", "a", false],
])("in mode %s with the selector %s, a node of pool %s keeps its size: %s", (mode, selector, pool, isKept) => {
  const { status } = trimHostNode(buildNode({ pool }), getSettings(mode, selector));
  expect(status?.capacity).toEqual(isKept ? { cpu: "4" } : undefined);
});

it("keeps of a node outside the pool only its platform, its readiness and what the selector reads", () => {
  const settings = getSettings("selector", "pool=a,!spot");
  const trimmed = trimHostNode(buildNode({ ...PLATFORM, pool: "a", spot: "", zone: "x" }), settings);
  expect(trimmed).toEqual({
    metadata: { name: "n1", labels: { ...PLATFORM, pool: "a", spot: "" } },
    status: { conditions: [{ type: "Ready", status: "False" }] },
  });
  expect(matchesSelector(settings.nodeSelector, trimmed.metadata.labels)).toBe(false);
});

it.each<Labels>([PLATFORM, { "kubernetes.io/os": "windows" }, {}])("gives the same fake node with %j", (labels) => {
  const build = (hostNode: Node) =>
    buildFakeNode({ name: "n1", hostNode, wasOnHost: false, version: "v1.34.1", now: new Date(0) });
  expect(build(trimHostNode(buildNode(labels), getSettings("fake")))).toEqual(build(buildNode(labels)));
});
