import { describe, expect, it } from "vitest";
import type { MachinePhase } from "../../machines/phase.ts";
import {
  buildSettings,
  createRecordingClient,
  DELETED,
  fakeClaim,
  fakeLister,
  fakeNode,
  fakeNodeClaim,
  INITIALIZED,
} from "../../test-fixtures.ts";
import { type PoolMachine, RemovedPoolDrainer, selectMachinesToDrain } from "./drain.ts";

const buildMachine = (name: string, phase: MachinePhase, rest: Partial<PoolMachine> = {}): PoolMachine => ({
  claim: fakeClaim({ metadata: { name } }),
  nodeClaim: fakeNodeClaim(),
  node: fakeNode(),
  phase,
  ...rest,
});
const ready = buildMachine("ready", "initialized");
const unready = buildMachine("unready", "initialized", { node: fakeNode({ conditions: [] }) });
const chosen = buildMachine("chosen", "initialized", { nodeClaim: fakeNodeClaim(["DisruptionReason"]) });
const draining = buildMachine("draining", "initialized", { nodeClaim: fakeNodeClaim([], DELETED) });
const [joining, orphan] = [buildMachine("joining", "joining"), buildMachine("orphan", "orphaned")];

it.each([
  ["none while the budgets allow none", [ready], 0, ""],
  ["none while more are leaving than they allow", [ready, unready], -1, ""],
  ["Karpenter's choice, and then those that run no pods", [ready, unready, chosen], 2, "chosen unready"],
  ["no orphan", [orphan, ready], 2, "ready"],
  ["those outside the budgets, whatever is allowed", [ready, joining, draining], 0, "joining draining"],
  ["no other while one outside the budgets goes", [ready, draining], 5, "draining"],
])("drains %s", (_, staying, allowed, expected) => {
  expect(
    selectMachinesToDrain(staying, allowed)
      .map(({ claim }) => claim.metadata.name)
      .join(" "),
  ).toBe(expected);
});

describe("a removed pool with one machine", () => {
  it.each([
    ["is left to Karpenter at first", buildSettings().pools, []],
    [
      "is drained once, though the cache is behind, if no pool is left",
      new Map(),
      ["patch MachineClaim nodeyard.dev/drain-timeout", "delete MachineClaim"],
    ],
  ])("%s", async (_, pools, expected) => {
    const calls: string[] = [];
    const drainer = new RemovedPoolDrainer({
      host: createRecordingClient(calls),
      settings: { ...buildSettings(), pools },
      nodeClaims: fakeLister(fakeNodeClaim(INITIALIZED)),
      nodes: fakeLister(fakeNode()),
      isCapacityExpected: () => false,
    });
    await drainer.drain("removed", [fakeClaim()]);
    await drainer.drain("removed", [fakeClaim()]);
    expect(calls).toEqual(expected);
  });
});
