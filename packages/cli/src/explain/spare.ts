// A placeholder holds a pool's spare capacity. It is no workload, and keeps no other pod waiting.
import { getSparePool, isPlaceholder, type Pod } from "@nodeyard/types";
import type { Diagnosis } from "./diagnosis.ts";

export function diagnosePlaceholder(pod: Pod): Diagnosis | undefined {
  const pool = getSparePool(pod);
  if (pool === undefined) return undefined;
  const nodeName = pod.spec?.nodeName;
  const state = nodeName
    ? `It holds that on the node ${nodeName}, whether its container runs or not, until another pod needs it.`
    : "It waits for a node, and no workload waits for it.";
  return {
    reason: "SpareCapacity",
    cause: `It is a placeholder for the spare capacity of the pool ${pool}. ${state}`,
    fix: "`nodeyard status` shows how much of that is ready, and why the rest is not.",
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
