// A removed pool's disruption budgets. They are kept on its claims, because the config has lost them and the tenant can
// edit the NodePool.
import { getAnnotation } from "@nodeyard/auto-nodes/pools";
import { type Budget, budgets as schema, DEFAULT_BUDGETS, hasStartBetween } from "@nodeyard/config/karpenter-shim";
import { type MachineClaim, parseDuration } from "@nodeyard/types";

/** Those that hold for drift. An unscheduled budget of zero would keep the pool for ever, so it lets one node go. */
export function getRemovalBudgets(claims: MachineClaim[]): Budget[] {
  const budgets = claims.map(parseSavedBudgets).find(Boolean) ?? DEFAULT_BUDGETS;
  return budgets
    .filter(({ reasons }) => reasons?.includes("Drifted") ?? true)
    .map(({ nodes, schedule, duration }) =>
      schedule ? { nodes, schedule, duration } : { nodes: parseInt(nodes) === 0 ? "1" : nodes },
    );
}

function parseSavedBudgets(claim: MachineClaim): Budget[] | undefined {
  try {
    return schema.parse(JSON.parse(getAnnotation(claim, "budgets") ?? ""));
  } catch {
    return undefined;
  }
}

/** How many of `total` nodes may be leaving at once, as Karpenter counts it. */
export function countAllowedDisruptions(budgets: Budget[], total: number, now: number): number {
  const isActive = ({ schedule, duration }: Budget): boolean =>
    !schedule || !duration || hasStartBetween(schedule, now - parseDuration(duration), now);
  const countNodes = ({ nodes }: Budget): number =>
    nodes.endsWith("%") ? Math.ceil((parseInt(nodes) * total) / 100) : parseInt(nodes);
  return Math.min(total, ...budgets.filter(isActive).map(countNodes));
}
