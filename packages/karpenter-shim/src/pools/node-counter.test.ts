import type { MachineClaim, Node, NodeClaim } from "@nodeyard/types";
import { expect, it } from "vitest";
import {
  buildSettings,
  DELETED,
  fakeClaim,
  fakeLister,
  fakeNode,
  fakeNodeClaim,
  INITIALIZED,
} from "../test-fixtures.ts";
import { NodeCounter } from "./node-counter.ts";
import { buildNodePool } from "./node-pool.ts";

interface Case {
  nodeClaims: NodeClaim[];
  claim?: MachineClaim;
  node?: Node;
  config?: object;
}

function createCounter({ nodeClaims, claim, node = fakeNode(), config }: Case) {
  const settings = buildSettings({ quantity: 2 }, config);
  return new NodeCounter({
    settings,
    claims: fakeLister(claim ?? fakeClaim({ annotations: { capacity: '{"cpu":2}' } })),
    nodeClaims: fakeLister(...nodeClaims),
    nodePools: fakeLister(buildNodePool(settings.pools.get("pool")!, [], "available")),
    nodes: fakeLister(node),
  });
}

const one = fakeNodeClaim();

it.each<[string, Case, number]>([
  ["none", { nodeClaims: [] }, 2],
  ["one that is starting", { nodeClaims: [one] }, 1],
  ["three", { nodeClaims: [one, one, one] }, 0],
  ["one that is deleted", { nodeClaims: [fakeNodeClaim([], DELETED)] }, 2],
  ["one of another NodePool", { nodeClaims: [fakeNodeClaim([], { labels: { "karpenter.sh/nodepool": "own" } })] }, 2],
  [
    "one that was refused",
    { nodeClaims: [one], claim: fakeClaim({ status: { conditions: [{ type: "Admitted", status: "False" }] } }) },
    2,
  ],
])("counts what a static pool of two lacks with %s", (_, given, expected) => {
  expect(createCounter(given).countMissingStaticNodes("pool")).toBe(expected);
});

it("counts no static node for another class", () => {
  expect(createCounter({ nodeClaims: [] }).countMissingStaticNodes("other")).toBe(0);
});

const NOW = Date.parse("2026-01-01T12:00:00Z");
const [working, drifted] = [fakeNodeClaim(INITIALIZED), fakeNodeClaim([...INITIALIZED, "Drifted"])];
const buildUnreadyNode = (minutes: number) =>
  fakeNode({
    conditions: [
      { type: "Ready", status: "Unknown", lastTransitionTime: new Date(NOW - minutes * 60_000).toISOString() },
    ],
  });

it.each<[string, Case, boolean]>([
  ["works", { nodeClaims: [working] }, false],
  ["has drifted", { nodeClaims: [drifted] }, true],
  ["has drifted while another starts", { nodeClaims: [drifted, one] }, false],
  ["is being replaced", { nodeClaims: [fakeNodeClaim([...INITIALIZED, "Drifted", "DisruptionReason"])] }, false],
  ["has not been Ready for 19 minutes", { nodeClaims: [working], node: buildUnreadyNode(19) }, false],
  ["has not been Ready for 21 minutes", { nodeClaims: [working], node: buildUnreadyNode(21) }, true],
  [
    "is not Ready, with repair off",
    { nodeClaims: [working], node: buildUnreadyNode(21), config: { repair: { enabled: false } } },
    false,
  ],
])("tells whether to replace a node that %s", (_, given, isDue) => {
  expect(createCounter(given).listNodesToReplace("pool", NOW)).toEqual(isDue ? [{ cpu: 2 }] : []);
});
