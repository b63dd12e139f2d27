import type { Node, NodeClaim } from "@nodeyard/types";
import { expect, it } from "vitest";
import { DELETED, fakeClaim, fakeNode, fakeNodeClaim, INITIALIZED } from "../test-fixtures.ts";
import { limitBlockers } from "./drain-blockers.ts";
import { findStageStart, selectNodeStage } from "./node-stage.ts";

const [ready, notReady, initialized] = [fakeNode(), fakeNode({ conditions: [] }), fakeNodeClaim(INITIALIZED)];
const deletedNode = { ...ready, metadata: { name: "m", ...DELETED } };

it.each<[string, string | undefined, NodeClaim | undefined, Node | undefined, string | undefined]>([
  ["has no node", undefined, fakeNodeClaim(), undefined, undefined],
  ["has only a NodeClaim that says so", undefined, initialized, undefined, undefined],
  ["is Ready, with a start-up taint", undefined, fakeNodeClaim(["Registered"]), ready, "Joined"],
  ["is initialized", "Joined", initialized, ready, "Ready"],
  ["stops posting its status", "Ready", initialized, notReady, "NotReady"],
  ["loses its Node", "Ready", initialized, undefined, "NotReady"],
  ["works on in a restored tenant", "Ready", fakeNodeClaim(), ready, "Ready"],
  ["loses its NodeClaim", "Ready", fakeNodeClaim(INITIALIZED, DELETED), ready, "Draining"],
  ["is an orphan whose Node is deleted", "Ready", undefined, deletedNode, "Draining"],
  ["shares a name with a deleted NodeClaim", "Ready", fakeNodeClaim([], { ...DELETED, uid: "other" }), ready, "Ready"],
  ["is given up with no node", undefined, fakeNodeClaim([], DELETED), undefined, undefined],
])("the node's stage of a machine that %s", (_, nodeStage, ...[nodeClaim, node, expected]) => {
  expect(selectNodeStage(fakeClaim({ annotations: { nodeStage } }), nodeClaim, node)).toBe(expected);
});

it.each([
  ["2026-01-01T00:03:00Z", "2026-01-01T00:03:00Z"],
  ["1999-01-01T00:00:00Z", "2026-01-01T00:01:00Z"],
  ["2999-01-01T00:00:00Z", "2026-01-01T00:05:00Z"],
])("a node that says it changed at %s did so at %s", (lastTransitionTime, expected) => {
  const claim = fakeClaim({ annotations: { nodeStageSince: "2026-01-01T00:01:00Z" } });
  const node = fakeNode({ conditions: [{ type: "Ready", status: "False", lastTransitionTime }] });
  expect(findStageStart(claim, "NotReady", node, Date.parse("2026-01-01T00:05:00Z"))).toBe(expected);
});

it("bounds what a tenant's pods and budgets put on a claim", () => {
  const budgets = Array(50).fill(`\u001b[2J${"b".repeat(5000)}`);
  const text = JSON.stringify(limitBlockers(Array(200).fill({ pod: "a/b", reason: "PodDisruptionBudget", budgets })));
  expect(text.length).toBeLessThan(6000);
  expect(text).not.toContain("u001b");
});
