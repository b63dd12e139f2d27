// A placeholder holds a pool's spare capacity. It is no workload, and keeps no other pod waiting.
import { getSparePool, isPlaceholder, type Pod } from "@nodeyard/types";
import type { Diagnosis } from "./diagnosis.ts";

/** For one that has a node. One that waits for a node is explained as any pod is. */
export function diagnosePlaceholder(pod: Pod): Diagnosis | undefined {
  if (!isPlaceholder(pod) || !pod.spec?.nodeName) return undefined;
  return {
    reason: "SpareCapacity",
    cause: `It holds capacity on the node ${pod.spec.nodeName}, whether its container runs or not, until another pod needs it.`,
    fix: "Nothing needs fixing. `nodeyard status` shows how much of its pool's spare capacity is ready.",
  };
}

/** For a node that stays only for its placeholders. `pods` are its workload's. */
export function diagnoseSpareNode(pods: Pod[]): Diagnosis | undefined {
  const [first] = pods;
  if (!first || !pods.every(isPlaceholder)) return undefined;
  return {
    reason: "SpareCapacity",
    cause: `It is spare capacity of the pool ${getSparePool(first)}, and waits for a pod.`,
    fix: "To give it back, lower the pool's spare in the shim's values.",
  };
}

/** The pods that `pod` cannot take the place of. */
export function omitPreemptedPlaceholders(pod: Pod, others: Pod[]): Pod[] {
  return pod.spec?.preemptionPolicy === "Never" ? others : others.filter((other) => !isPlaceholder(other));
}
