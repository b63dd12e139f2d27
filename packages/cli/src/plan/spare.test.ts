import { expect, it } from "vitest";
import { formatCostRange } from "./cost.ts";
import { buildValues, FakeHost, listRows } from "./test-fixtures.ts";

const lowered = "p: remove SpareLowered";

it.each<[object, string[], string, string[]]>([
  [{ spare: { nodes: 2 } }, [], "0.3", []],
  [{ spare: { nodes: 3 } }, ["p: add 1 small"], "0.4", ["SpareChanged"]],
  [{ spare: { nodes: 3 }, limits: { nodes: 3 } }, ["p: add 1 small NoCapacity"], "0.4", ["SpareChanged"]],
  [{ spare: { nodes: 1 } }, [lowered], "0.2", ["SpareChanged"]],
  [{}, [lowered, lowered], "0.1", ["SpareChanged"]],
  [{ disruption: { consolidateAfter: "Never" } }, [], "0.3", ["SpareChanged"]],
  [{ spare: { pods: 5, resources: { cpu: 1 } } }, ["p: add 1 small"], "0.4", ["SpareChanged"]],
  [{ spare: { pods: 1, resources: { cpu: 9 } } }, [lowered, lowered], "0.1", ["SpareChanged", "NoFittingType"]],
])("a pool with two spare nodes and one in use becomes %j", (pool, rows, cost, notes) => {
  const host = new FakeHost().install(buildValues({ p: { spare: { nodes: 2 } } }), { p: ["small", "small", "small"] });
  const data = host.reports[0]!.data!;
  data.p = JSON.stringify({
    ...JSON.parse(data.p!),
    spare: { count: 2, ready: 2, cost: 0.2, machines: ["p-1", "p-2"] },
  });
  const plan = host.plan({ values: buildValues({ p: pool }) });
  const reasons = plan.tenants[0]!.pools[0]!.notes.map(({ reason }) => reason);
  expect([listRows(plan), formatCostRange(plan.cost.after), reasons]).toEqual([rows, cost, notes]);
});
