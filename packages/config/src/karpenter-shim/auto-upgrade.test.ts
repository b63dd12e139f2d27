import { expect, it } from "vitest";
import { applyAutoUpgrade, autoUpgrade } from "./auto-upgrade.ts";
import { dynamicPool, normalizePool } from "./pool.ts";

const DRIFT_BUDGET = { nodes: "2", reasons: ["Drifted"] };

it.each([
  [undefined, undefined, undefined, undefined],
  [{ concurrency: 0 }, undefined, undefined, undefined],
  [{ enabled: false }, undefined, undefined, true],
  [{ concurrency: 2 }, undefined, [{ nodes: "10%" }, DRIFT_BUDGET], undefined],
  [{ concurrency: 2 }, [], [DRIFT_BUDGET], undefined],
  [{ enabled: false, concurrency: 2, image: "a" }, [{ nodes: "5" }], [{ nodes: "5" }, DRIFT_BUDGET], true],
])("autoUpgrade %j turns the budgets %j into %j, with keepsVersion %s", (upgrade, budgets, ...expected) => {
  const pool = normalizePool(dynamicPool.parse({ name: "a", disruption: { budgets } }), "p");
  const { disruption, keepsVersion } = applyAutoUpgrade(pool, autoUpgrade.optional().parse(upgrade));
  expect([disruption.budgets, keepsVersion]).toEqual(expected);
});

it("rejects the keys of vCluster's upgrade pod, unless they are empty", () => {
  const { error } = autoUpgrade.safeParse({ image: "a", nodeSelector: { a: "b" }, podSecurityContext: {} });
  expect(error?.issues.map(({ path }) => path)).toEqual([["nodeSelector"], ["image"]]);
});
