import * as z from "zod";
import { commonStatus } from "../conditions.ts";
import { API_VERSION, GROUP } from "../label-keys.ts";
import type { KubeObject } from "../objects.ts";
import { clusterScoped } from "../resource.ts";
import { anyValue, celRule, type Definition } from "./definition.ts";

const spec = z
  .object({
    namespaces: z.array(z.string()).min(1).optional().describe("The namespaces to whose pods it applies."),
    namespaceSelector: anyValue.optional().describe("In place of namespaces. The empty selector means all of them."),
    podSelector: anyValue.optional().describe("Applies only to the pods with these labels."),
    vclusterName: z
      .string()
      .optional()
      .describe("Applies only to the workloads of this vCluster, not its control plane."),
    nodeSelector: anyValue.optional().describe("The pool: a kubectl selector, a map of labels, or a label selector."),
    tolerations: z.array(anyValue).optional().describe("Added to each pod. Objects, or text such as k=v:NoSchedule."),
    allowedTolerations: z
      .array(anyValue)
      .optional()
      .describe("If set, the only other tolerations that a pod may have."),
    onConflict: z.enum(["Deny", "Override"]).optional().describe("For a pod that selects other nodes. Default: Deny."),
    mode: z.enum(["Enforce", "Warn"]).optional().describe("Warn changes and denies nothing. Default: Enforce."),
  })
  .meta(
    celRule(
      "!has(self.namespaces) || !('kube-system' in self.namespaces)",
      "kube-system cannot be governed: remove it from namespaces",
    ),
  );

const status = commonStatus.extend({
  matchingNodes: z.int().optional().describe("How many nodes are in the pool."),
  podsOutsidePool: z
    .int()
    .optional()
    .describe("How many of its pods run outside the pool, because they were scheduled earlier."),
});

/** The API server shows this until a webhook writes a status. */
const UNSERVED = {
  phase: "Pending",
  reason: "NoWebhook",
  message: "No placement-webhook serves this policy, so nothing is enforced. Install its chart on this cluster.",
};

export interface PlacementPolicy extends KubeObject {
  spec: z.infer<typeof spec>;
  status?: z.infer<typeof status>;
}

/** On a pod: the names of the policies that confine it. */
export const POLICY_ANNOTATION = `${GROUP}/placement-policy`;

export const PlacementPolicies = clusterScoped<PlacementPolicy>(API_VERSION, "PlacementPolicy", "placementpolicies");

export const placementPolicyDefinition: Definition = {
  resource: PlacementPolicies,
  description: "Confines the pods of some namespaces to a pool of nodes.",
  spec,
  status,
  initialStatus: UNSERVED,
  columns: { Pool: ".spec.nodeSelector", Nodes: ".status.matchingNodes", Outside: ".status.podsOutsidePool" },
};
