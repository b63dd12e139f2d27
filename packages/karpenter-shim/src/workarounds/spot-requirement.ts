// Ignores consolidation's demand for spot capacity, which no type offers.
//
// Upstream: `computeConsolidation` in controllers/disruption/consolidation.go requires spot of a replacement whenever its
//   NodePool allows both spot and on-demand, whatever the offerings are.
// Test: e2e/auto-nodes/day-two.test.ts, "consolidates onto a cheaper type".
import { CAPACITY_TYPE_LABEL, NodeLabel, type Requirement } from "@nodeyard/types";

/** A NodeClaim that lists types was made from our offerings, so its capacity type has been checked already. */
export function dropSpotRequirement<T extends Requirement>(requirements: T[]): T[] {
  const listsTypes = requirements.some(({ key, operator }) => key === NodeLabel.instanceType && operator === "In");
  return listsTypes ? requirements.filter(({ key }) => key !== CAPACITY_TYPE_LABEL) : requirements;
}
