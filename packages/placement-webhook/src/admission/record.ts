import { GROUP, type Pod, POLICY_ANNOTATION, type Requirement } from "@nodeyard/types";
import type { Policy } from "../policy/policy.ts";
import { isEquality } from "./confinement.ts";

/**
 * What the pod had when it was admitted. The chart's match condition compares it with the final pod, inside the API
 * server, and calls /validate only if they differ. Both sides must spell the rules the same way.
 */
const RULES_ANNOTATION = `${GROUP}/placement`;

/** Always writes or removes both annotations, so that a pod cannot bring its own. */
export function withRecord(pod: Pod, enforced: Policy[]): Pod {
  const annotations = { ...pod.metadata.annotations };
  if (enforced.length > 0) {
    const rules = new Set(enforced.flatMap(({ pool }) => pool.map(ruleOf)));
    annotations[POLICY_ANNOTATION] = enforced
      .map(({ name }) => name)
      .sort()
      .join(",");
    annotations[RULES_ANNOTATION] = [...rules, `${pod.spec?.tolerations?.length ?? 0} tolerations`].join("; ");
  } else if (POLICY_ANNOTATION in annotations || RULES_ANNOTATION in annotations) {
    delete annotations[POLICY_ANNOTATION];
    delete annotations[RULES_ANNOTATION];
  } else {
    return pod;
  }
  return { ...pod, metadata: { ...pod.metadata, annotations } };
}

function ruleOf(requirement: Requirement): string {
  const { key, operator, values = [] } = requirement;
  return isEquality(requirement) ? `${key}=${values.join()}` : `${key} ${operator} (${values.join()})`;
}
