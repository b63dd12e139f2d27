import { GROUP, type Labels, type PodSpec, POLICY_ANNOTATION, type Requirement } from "@nodeyard/types";
import type { Policy } from "../policy/policy.ts";
import { isEquality } from "./mutation.ts";

/**
 * What the pod had when it was admitted. The chart's match condition compares it with the final pod, inside the API
 * server, and calls /validate only if they differ. Both sides must format the rules the same way.
 */
export const RULES_ANNOTATION = `${GROUP}/placement`;

/** Always writes or removes both annotations, so that a pod cannot supply its own. */
export function buildAnnotations(patched: PodSpec, enforced: Policy[]): Partial<Labels> {
  if (enforced.length === 0) return { [POLICY_ANNOTATION]: undefined, [RULES_ANNOTATION]: undefined };
  const rules = new Set(enforced.flatMap(({ pool }) => pool.map(formatRule)));
  const names = enforced.map(({ name }) => name).sort();
  return {
    [POLICY_ANNOTATION]: names.join(","),
    [RULES_ANNOTATION]: [...rules, `${patched.tolerations?.length ?? 0} tolerations`].join("; "),
  };
}

function formatRule(requirement: Requirement): string {
  const { key, operator, values = [] } = requirement;
  return isEquality(requirement) ? `${key}=${values.join()}` : `${key} ${operator} (${values.join()})`;
}
