import { expect, it } from "vitest";
import { buildSettings } from "../test-fixtures.ts";
import { buildStaticFields } from "./static-pool.ts";

it.each([
  ["available", false, "2", undefined],
  ["available", true, "2", undefined],
  ["full", false, "0", undefined],
  ["full", true, "2", { nodes: 3 }],
  ["unavailable", false, "0", undefined],
  ["unavailable", true, "0", undefined],
] as const)(
  "gives a pool that is %s, with deleteFirst %s, the budget %s and the limits %j",
  (state, deleteFirst, nodes, limits) => {
    const { pools } = buildSettings({ quantity: 3, deleteFirst, disruption: { budgets: [{ nodes: 2 }] } });
    expect(buildStaticFields(pools.get("pool")!, 3, state)).toEqual({
      replicas: 3,
      disruption: { consolidateAfter: "Never", budgets: [{ nodes }] },
      limits,
    });
  },
);
