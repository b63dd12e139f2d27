import type { NodePool } from "@nodeyard/types";

/** Only a budget without a schedule is known to apply now. */
export function isBudgetZero({ disruption }: Pick<NodePool["spec"], "disruption">, reason: string): boolean {
  return (disruption?.budgets ?? []).some(
    ({ nodes, schedule, reasons }) => parseInt(nodes) === 0 && !schedule && (reasons?.includes(reason) ?? true),
  );
}
