import { type Condition, formatSelector, type StatusUpdate } from "@nodeyard/types";
import type { ParsedPolicy } from "../policy/sources.ts";
import type { RegistrationState } from "../registration/controller.ts";

export interface PolicyCounts {
  matchingNodes: number;
  podsOutsidePool: number;
}

export function buildPolicyStatus(
  { policy, problem }: ParsedPolicy,
  counts: PolicyCounts,
  registration: RegistrationState,
): StatusUpdate {
  const { matchingNodes, podsOutsidePool } = counts;
  const pool = formatSelector(policy.pool);
  const isEmpty = matchingNodes === 0;
  const nodes = isEmpty
    ? `No node matches ${pool || "the pool"}, so its pods would stay Pending. Label a node, or fix nodeSelector.`
    : `Nodes in the pool: ${matchingNodes}.`;
  const outside =
    podsOutsidePool > 0 ? ` Pods running outside it: ${podsOutsidePool}. Recreate them to move them.` : "";
  const conditions: Condition[] = [
    { type: "PoolHasNodes", status: isEmpty ? "False" : "True", reason: isEmpty ? "NoMatchingNodes" : "NodesMatch" },
    { type: "Registered", status: registration === "registered" ? "True" : "False", reason: REASONS[registration] },
  ];

  if (problem) return { phase: "Failed", reason: "Invalid", message: problem, conditions };
  if (registration === "rewritten") {
    const message =
      "Another controller keeps rewriting the namespaceSelector in the webhook configurations, so some of its namespaces are not governed. The webhook's log names them. Stop that controller, then restart the webhook.";
    return { phase: "Failed", reason: REASONS.rewritten, message, conditions };
  }
  if (registration === "pending") {
    return {
      phase: "Pending",
      reason: "Registering",
      message: "The policy is being registered with the API server.",
      conditions,
    };
  }
  // An empty pool is not a failure: an autoscaler may add its first node only when a pod asks.
  const reason = isEmpty ? "NoMatchingNodes" : { Warn: "WarnOnly", Enforce: "Enforced" }[policy.mode];
  const unregistered =
    registration === "no-configuration"
      ? " The chart's webhook configurations are absent, so it applies only where one of your own calls the webhook."
      : "";
  return { phase: "Available", reason, message: `${nodes}${outside}${unregistered}`, conditions };
}

const REASONS = {
  registered: "Registered",
  pending: "Registering",
  rewritten: "SelectorRewritten",
  "no-configuration": "NoWebhookConfiguration",
};
