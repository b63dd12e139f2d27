// Ignores consolidation's demand for spot capacity where it has found only on-demand types that are cheaper.
//
// Upstream: `computeConsolidation` in controllers/disruption/consolidation.go requires spot of a replacement whenever its
//   NodePool allows both spot and on-demand, whatever the offerings are.
// Test: e2e/auto-nodes/day-two.test.ts, "consolidates onto a cheaper type".
import type { MachineType } from "@nodeyard/auto-nodes/pools";
import { CAPACITY_TYPE_LABEL, isSpot, NodeLabel, type Requirement } from "@nodeyard/types";

/**
 * A NodeClaim that lists types was made from our offerings. Each type has one capacity type, so a pod that requires spot
 * gets a list of spot types, and a replacement's list has only types that cost less than what it replaces.
 */
export function dropSpotRequirement<T extends Requirement>(requirements: T[], types: MachineType[]): T[] {
  const listed = requirements.find(({ key, operator }) => key === NodeLabel.instanceType && operator === "In")?.values;
  const listsSpot = types.some((type) => isSpot(type) && listed?.includes(type.name));
  return listed && !listsSpot ? requirements.filter(({ key }) => key !== CAPACITY_TYPE_LABEL) : requirements;
}
