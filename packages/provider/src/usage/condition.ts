import { type Condition, USAGE_RECORDED } from "@nodeyard/types";

export function buildUsageCondition(problem: string | undefined): Condition {
  if (problem === undefined) return { type: USAGE_RECORDED, status: "True", reason: "Recorded" };
  const message = `The usage record cannot be written: ${problem}. Machines come and go as usual, and their hours are kept in memory. Check the provider's Role, and the quotas and admission policies for ConfigMaps in its namespace, before you restart it.`;
  return { type: USAGE_RECORDED, status: "False", reason: "UsageNotWritten", message };
}
