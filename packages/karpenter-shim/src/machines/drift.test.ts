import { findEndpointDrift, findTypeDrift, isOutdated } from "@nodeyard/auto-nodes/pools";
import { configSchema } from "@nodeyard/config/karpenter-shim";
import type { NodePool, NodeStatus } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { listCandidates } from "../instance-types/candidates.ts";
import type { JoinTarget } from "../join/join-check.ts";
import { resolveSettings } from "../settings.ts";
import {
  createResolver,
  fakeClaim,
  fakeLister,
  fakeNode,
  fakeNodeClaim,
  large,
  setUpPool,
  small,
} from "../test-fixtures.ts";
import { buildDriftAnnotations, findDrift } from "./drift.ts";
import { buildClaim, type LaunchRequest } from "./launch/request.ts";

describe("a machine", () => {
  const built = { ...large, templateHash: "a" };
  const { settings, pool, poolTypes, resolver } = setUpPool({ properties: { project: "p" } }, [built]);
  const nodeClaim = fakeNodeClaim();
  const [candidate] = listCandidates(nodeClaim, poolTypes, resolver.getLabelKeys());
  const request = { ...candidate, pool, nodeClaim, target: {}, attempt: 0 } as LaunchRequest;
  const claim = buildClaim(request, settings);

  it.each([
    ["nothing changed", {}, undefined],
    ["its memory is written another way", { resources: { cpu: "8", memory: "16384Mi" } }, undefined],
    ["its type's price changed, and it sold out", { cost: 1, available: 0, full: true }, undefined],
    ["its type gained a property", { properties: { ...large.properties, rack: "7" } }, undefined],
    ["its type is broken and has lost its size", { resources: {}, templateHash: undefined, available: 0 }, undefined],
    ["its template changed", { templateHash: "b" }, "TemplateChanged"],
    ["its type's reservation changed", { overhead: { kubeReserved: { cpu: 1 } } }, "TypeChanged"],
    ["its value left a list", { properties: { ...large.properties, os: "ubuntu, flatcar" } }, "PropertiesChanged"],
    ["its type is gone", { name: "other" }, "TypeNotInPool"],
  ])("when %s has drifted: %j, %s", (_, change, reason) => {
    const changed = setUpPool({ properties: { project: "p" } }, [{ ...built, ...change }]);
    expect(findTypeDrift(claim, changed.poolTypes)).toBe(reason);
  });

  it.each([
    ["a:443", "a:443", undefined],
    ["a:443", "b:443", "EndpointChanged"],
    [undefined, "b:443", undefined],
    ["a:443", undefined, undefined],
  ])("that joined %s while the cluster publishes %s has drifted: %s", (publishedEndpoint, published, reason) => {
    const target = { ...request.target, endpoint: "given:443", publishedEndpoint };
    expect(findEndpointDrift(buildClaim({ ...request, target }, settings), published)).toBe(reason);
  });

  it("has the shape that stored claims of its type have", () => expect(request.type.shape).toBe("b7bdf28fb7348d8d"));

  it("has not drifted when its node does not name its provider", () => {
    const { "vcluster.loft.sh/node-provider": _, ...labels } = request.labels;
    expect(findTypeDrift(buildClaim({ ...request, labels }, settings), poolTypes)).toBeUndefined();
  });

  it.each([{ project: "q" }, { project: "p", added: "x" }, {}])(
    "has drifted when its pool's properties are %j",
    (properties) => {
      expect(findTypeDrift(claim, setUpPool({ properties }, [built]).poolTypes)).toBe("PropertiesChanged");
    },
  );
});

describe("a node of an older version", () => {
  const autoNodes = [{ provider: "vms", dynamic: [{ name: "pool" }] }];

  function find(privateNodes: object, given: { isJoinable?: boolean; replicas?: number } = {}) {
    const settings = resolveSettings(configSchema.parse({ privateNodes }), "team");
    const deps = {
      settings,
      resolver: createResolver(settings, () => ({
        metadata: { name: "vms" },
        spec: {},
        status: { nodeTypes: [small] },
      })),
      joinCheck: { target: given.isJoinable === false ? undefined : ({ version: "v1.34.0" } as JoinTarget) },
      nodeClaims: fakeLister(fakeNodeClaim()),
      nodePools: fakeLister({ metadata: { name: "pool" }, spec: { replicas: given.replicas } } as NodePool),
      nodes: fakeLister(),
    };
    return findDrift(deps, fakeClaim({ annotations: { version: "v1.33.0" } }));
  }

  it.each([
    ["by default", { autoNodes }, {}, "KubernetesVersionChanged"],
    ["with autoUpgrade on", { autoNodes, autoUpgrade: { enabled: true } }, {}, "KubernetesVersionChanged"],
    ["with autoUpgrade off", { autoNodes, autoUpgrade: { enabled: false } }, {}, undefined],
    ["while no machine can join", { autoNodes }, { isJoinable: false }, undefined],
    ["once its pool is removed", { autoNodes: [] }, {}, "PoolRemoved"],
    ["while its removed pool's NodePool is still static", { autoNodes: [] }, { replicas: 1 }, undefined],
    ["when auto nodes are switched off", { enabled: false, autoNodes: [] }, {}, undefined],
  ])("%s has the right drift", (_, privateNodes, given, expected) => {
    expect(find(privateNodes, given)).toBe(expected);
  });
});

it.each([
  ["is fresh, from an image with an older kubelet", "v1.34.3", "v1.33.1", false],
  ["was made before an upgrade", "v1.34.1", "v1.34.1", true],
  ["has not registered, and was claimed before an upgrade", "v1.33.1", undefined, true],
  ["was upgraded in place", "v1.33.1", "v1.34.3", false],
  ["has an image that would bring the same patch again", "v1.34.2", "v1.34.0", false],
  ["has an image of an older minor version", "v1.33.2", "v1.33.0", true],
])("decides whether a node is outdated that %s", (_, asked, actual, expected) => {
  expect(isOutdated({ asked, actual, wanted: "v1.34.3" })).toBe(expected);
});

it.each([
  ["nothing for a machine as it was claimed", {}, {}, {}],
  ["Karpenter's reason", {}, { reason: "NodePoolDrifted" }, { drift: "NodePoolDrifted" }],
  ["no other text of the tenant's", {}, { reason: "run this: \u001b", kubelet: "v1.34.3 x" }, { drift: "Drifted" }],
  ["that a drift has ended", { drift: "TypeChanged" }, {}, { drift: "" }],
  ["a NodePool of the tenant's", {}, { nodePool: "mine" }, { ownNodePool: "mine" }],
  ["another kubelet", {}, { kubelet: "v1.34.0" }, { kubeletVersion: "v1.34.0" }],
  ["a kubelet that has caught up", { kubeletVersion: "v1.34.0" }, {}, { kubeletVersion: "v1.34.3" }],
])("a claim's annotations show %s", (_, annotations, seen: Record<string, string>, expected) => {
  const { reason, nodePool = "pool", kubelet = "v1.34.3" } = seen;
  const nodeClaim = fakeNodeClaim([], { labels: { "karpenter.sh/nodepool": nodePool } });
  nodeClaim.status = { conditions: reason ? [{ type: "Drifted", status: "True", reason }] : [] };
  const node = fakeNode({ nodeInfo: { kubeletVersion: kubelet } as NodeStatus["nodeInfo"] });
  const claim = fakeClaim({ annotations: { version: "v1.34.3", ...annotations } });
  expect(buildDriftAnnotations(claim, nodeClaim, node)).toEqual(expected);
});
