import { expect, it } from "vitest";
import type { JoinTarget } from "../../join/join-check.ts";
import { DELETED, fakeLister, fakeNodeClaim, INITIALIZED, setUpPool } from "../../test-fixtures.ts";
import { isCapacityExpected } from "./expected-capacity.ts";

const withCapacity = (count: number, isHealthy: boolean) => ({ createLookup: () => () => ({ count, isHealthy }) });
const lacksStaticNode = { countMissingStaticNodes: () => 1 };

it.each<[string, Partial<Parameters<typeof isCapacityExpected>[0]>, boolean]>([
  ["everything works, and nothing happens", {}, false],
  ["Karpenter is down", { karpenter: { uptimeMs: 0 } }, true],
  ["no machine can join", { joinCheck: { target: undefined } }, true],
  ["a provider has no heartbeat", { heartbeats: { getRemainingMs: () => 0 } }, true],
  ["a pool has no types", { resolver: { resolve: () => ({ reason: "ProviderNotFound", message: "" }) } }, true],
  ["a pool's types are broken", { capacity: withCapacity(0, false) }, true],
  ["a static pool can grow", { counter: lacksStaticNode }, true],
  ["a static pool waits for a full type", { counter: lacksStaticNode, capacity: withCapacity(0, true) }, false],
  ["a machine is starting", { nodeClaims: fakeLister(fakeNodeClaim()) }, true],
  ["a starting machine is deleted", { nodeClaims: fakeLister(fakeNodeClaim([], DELETED)) }, false],
  [
    "Karpenter is replacing a node",
    { nodeClaims: fakeLister(fakeNodeClaim([...INITIALIZED, "DisruptionReason"])) },
    true,
  ],
])("tells whether capacity may yet come when %s", (_, overrides, expected) => {
  const deps = {
    ...setUpPool(),
    nodeClaims: fakeLister(fakeNodeClaim(INITIALIZED)),
    capacity: withCapacity(1, true),
    heartbeats: { getRemainingMs: () => 1 },
    counter: { countMissingStaticNodes: () => 0 },
    joinCheck: { target: {} as JoinTarget },
    karpenter: { uptimeMs: 1 },
  };
  expect(isCapacityExpected({ ...deps, ...overrides }, "removed")).toBe(expected);
});
