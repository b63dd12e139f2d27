import type { Client } from "@nodeyard/kube";
import {
  type DrainBlocker,
  findDrainBlockers,
  isWaitingEviction,
  type Node,
  type PodDisruptionBudget,
  PodDisruptionBudgets,
  Pods,
} from "@nodeyard/types";
import { limitText } from "../limit-text.ts";

const MAX_BLOCKERS = 5;
const MAX_BUDGETS = 3;
const MAX_NAME_LENGTH = 320;

/** Read live, because only a node that is draining needs it, and a cache of the tenant's pods would be large. */
export async function fetchDrainBlockers(tenant: Client, node: Node, signal: AbortSignal): Promise<DrainBlocker[]> {
  const all = await tenant.list(Pods, { fieldSelector: `spec.nodeName=${node.metadata.name}`, signal });
  const pods = all.filter((pod) => isWaitingEviction(pod, Date.now()));
  let budgets: PodDisruptionBudget[] = [];
  for (const namespace of new Set(pods.map(({ metadata }) => metadata.namespace)))
    budgets = budgets.concat(await tenant.list(PodDisruptionBudgets, { namespace, signal }));
  return limitBlockers(findDrainBlockers(pods, budgets, Date.now()));
}

/** The tenant chooses how many there are, and their names. */
export function limitBlockers(blockers: DrainBlocker[]): DrainBlocker[] {
  return blockers.slice(0, MAX_BLOCKERS).map(({ pod, reason, budgets }) => ({
    pod: limitText(pod, MAX_NAME_LENGTH),
    reason,
    budgets: budgets?.slice(0, MAX_BUDGETS).map((name) => limitText(name, MAX_NAME_LENGTH)),
  }));
}
