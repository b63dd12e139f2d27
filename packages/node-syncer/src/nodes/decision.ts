import type { SharedNodesSettings } from "@nodeyard/config/shared-nodes";
import { isVisibleAsReal } from "@nodeyard/shared-nodes";
import type { Owner } from "../ownership.ts";
import type { PodPresence } from "../usage/node-usage.ts";

export interface NodeState extends PodPresence {
  /** `unknown` when the host's Nodes cannot be read, which only fake mode allows. */
  hostNode: "present" | "absent" | "unknown";
  matchesSelector: boolean;
  /** The owner of the tenant's Node. */
  owner: Owner;
  wasOnHost: boolean;
}

/**
 * - `real`, `fake`: a Node that follows the host's.
 * - `cordoned-fake`: a fake Node that takes no new pods, for pods that run outside the pool.
 * - `placeholder`: a fake Node that reveals nothing about the host's, not even whether it exists.
 * - `lost`: the Node as it was last synced, but NotReady.
 */
export type Action = "real" | "fake" | "cordoned-fake" | "placeholder" | "lost" | "delete" | "ignore";

/**
 * The tenant can write any name in a pod or a Node, so only the host's pods and labels make a node visible.
 * A Node is kept while any pod names it, because vCluster would replace it with a fake one that is always Ready.
 */
export function decideAction(mode: SharedNodesSettings["mode"], state: NodeState): Action {
  const { hostNode, matchesSelector, hasHostPods, hasTenantPods, owner, wasOnHost } = state;
  if (owner === "other") return "ignore";
  if (mode === "fake") {
    // A name that the host never had looks like any other, so that a tenant cannot probe for names.
    if (hasHostPods) return hostNode === "absent" && wasOnHost ? "lost" : "fake";
    if (hasTenantPods && !wasOnHost) return "placeholder";
  } else {
    if (hostNode === "present" && isVisibleAsReal(mode, { isUsed: hasHostPods, matchesSelector })) return "real";
    if (hasHostPods && owner !== "none") return hostNode === "present" ? "cordoned-fake" : "lost";
  }
  if (owner !== "nodeyard") return "ignore";
  return hasTenantPods ? "lost" : "delete";
}
