// Costs for an hour. One is a range where it depends on a choice that is Karpenter's.
import { formatCost, sumCosts, toNanoCost } from "@nodeyard/types";

/** `max` is null if a part is unknown, and `min` too if the known parts come to nothing. */
export interface Cost {
  min: number | null;
  max: number | null;
}

export interface CostChange {
  before: Cost;
  after: Cost;
}

export function toCost(price: number | undefined, machines = 1): Cost {
  const total = price === undefined ? null : Number(`${toNanoCost(price) * BigInt(machines)}e-9`);
  return { min: total, max: total };
}

export function addCosts(costs: Cost[]): Cost {
  return addLimits(
    costs.map(({ min }) => min ?? 0),
    costs.map(({ max }) => max ?? Infinity),
  );
}

/** Of any `count` of them. */
export function addSomeCosts(costs: Cost[], count: number): Cost {
  const lowest = costs.map(({ min }) => min ?? 0).sort((a, b) => a - b);
  const highest = costs.map(({ max }) => max ?? Infinity).sort((a, b) => b - a);
  return addLimits(lowest.slice(0, count), highest.slice(0, count));
}

export function addCostChanges(parts: { cost: CostChange }[]): CostChange {
  return {
    before: addCosts(parts.map(({ cost }) => cost.before)),
    after: addCosts(parts.map(({ cost }) => cost.after)),
  };
}

function addLimits(lower: number[], upper: number[]): Cost {
  const min = sumCosts(lower);
  return upper.includes(Infinity) ? { min: min || null, max: null } : { min, max: sumCosts(upper) };
}

export function formatCostRange({ min, max }: Cost): string {
  if (min === null) return "unknown";
  if (max === null) return `at least ${formatCost(min)}`;
  return min === max ? formatCost(min) : `${formatCost(min)} to ${formatCost(max)}`;
}
