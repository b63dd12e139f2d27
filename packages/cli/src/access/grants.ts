// The RBAC rules that each kind of account gets.
import { UsageError } from "@nodeyard/config";
import { RBAC_RULES } from "@nodeyard/types";
import type { Grants } from "./account.ts";

const GRANTS_BY_USE: Record<string, Grants> = {
  "shared-nodes": {
    "": [...RBAC_RULES.syncedNodes, ...RBAC_RULES.kubeletProxy],
    "kube-node-lease": RBAC_RULES.heartbeats,
  },
  "auto-nodes": { "": RBAC_RULES.karpenter, "kube-system": [...RBAC_RULES.joinTokens, ...RBAC_RULES.placeholders] },
  "cloud-controller": { "": [...RBAC_RULES.balancers, ...RBAC_RULES.nodeLifeCycle] },
};

export const USES = Object.keys(GRANTS_BY_USE);

/** `lists` are the values of --for. Every namespace has an entry, so that a narrower grant revokes a wider one. */
export function buildTenantGrants(lists: string[] = USES): Grants {
  const uses = lists.flatMap((list) => list.split(","));
  const unknown = uses.find((use) => !USES.includes(use));
  if (unknown !== undefined) throw new UsageError(`--for "${unknown}" is not known. Write some of ${USES.join(", ")}.`);
  const namespaces = Object.values(GRANTS_BY_USE).flatMap(Object.keys);
  return Object.fromEntries(
    namespaces.map((namespace) => [namespace, uses.flatMap((use) => GRANTS_BY_USE[use]?.[namespace] ?? [])]),
  );
}

export function buildInfrastructureGrants(vmNamespace: string): Grants {
  return { "": RBAC_RULES.preflight, [vmNamespace]: RBAC_RULES.vms };
}
