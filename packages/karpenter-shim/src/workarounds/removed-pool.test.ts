import { expect, it } from "vitest";
import { buildNodePool } from "../pools/node-pool.ts";
import { buildSettings } from "../test-fixtures.ts";
import { buildRemovedNodePool, needsRecreation } from "./removed-pool.ts";

const build = (pool: object) => buildNodePool(buildSettings(pool).pools.get("pool")!, [], "available");
const nodePools = { dynamic: build({}), static: build({ quantity: 0 }), removed: buildRemovedNodePool("pool", []) };

it.each([
  ["static", "removed", true],
  ["removed", "static", true],
  ["dynamic", "removed", false],
  ["removed", "dynamic", false],
  ["removed", "removed", false],
  ["static", "dynamic", false],
] as const)("deletes a %s NodePool that is to become a %s one: %s", (stored, wanted, expected) => {
  expect(needsRecreation(nodePools[stored], nodePools[wanted])).toBe(expected);
});
