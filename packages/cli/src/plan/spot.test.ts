import { expect, it } from "vitest";
import { buildCloud, buildValues, FakeHost, listRows, SMALL } from "./test-fixtures.ts";

const SPOT = { ...SMALL, name: "spot", capacityType: "spot", cost: 0.03 };
const both = { requirements: [{ property: "karpenter.sh/capacity-type", values: ["spot", "on-demand"] }] };

it.each<[string, object, string, object, string[], string[]]>([
  ["opts in", {}, "small", both, [], ["MovesToSpot"]],
  ["opts in, and never consolidates", {}, "small", { ...both, disruption: { consolidateAfter: "Never" } }, [], []],
  ["had opted in", both, "small", both, [], []],
  ["opts out", both, "spot", {}, ["p: replace TypeNotInPool small"], []],
  ["drifts", both, "small", { ...both, nodeLabels: { a: "1" } }, ["p: replace NodePoolDrifted spot"], []],
  ["drifts, and has not opted in", {}, "small", { nodeLabels: { a: "1" } }, ["p: replace NodePoolDrifted small"], []],
  ["is static, and grows", { quantity: 1 }, "small", { ...both, quantity: 2 }, ["p: add 1 spot"], []],
])("plans for a pool that %s", (...[, before, machine, after, rows, notes]) => {
  const host = new FakeHost(buildCloud([SMALL, SPOT])).install(buildValues({ p: before }), { p: [machine] });
  const plan = host.plan({ values: buildValues({ p: after }) });
  expect([listRows(plan), plan.tenants[0]?.pools[0]?.notes.map(({ reason }) => reason)]).toEqual([rows, notes]);
});

it("plans to replace the machines of a type that becomes spot", () => {
  const host = new FakeHost(buildCloud([SMALL])).install(buildValues({ p: both }), { p: ["small"] });
  const plan = host.plan({ provider: buildCloud([{ ...SMALL, capacityType: "spot" }]) });
  expect(listRows(plan)).toEqual(["p: replace TypeChanged small"]);
});
