import { ADMIN_ACCOUNT, RBAC_RULES, ServiceAccounts } from "@nodeyard/types";
import {
  bindClusterRole,
  declare,
  type Desired,
  grantRules,
  SYSTEM_NAMESPACE,
  toAccount,
  toGroup,
  toUser,
} from "./desired.ts";
import { Identity } from "./settings.ts";

export function buildAccess(): Desired[] {
  const shim = [toUser(Identity.shim)];
  return [
    ...grantRules({ name: Identity.shim }, RBAC_RULES.karpenter, shim),
    ...grantRules(
      { namespace: SYSTEM_NAMESPACE, name: Identity.shim },
      [...RBAC_RULES.joinTokens, ...RBAC_RULES.placeholders],
      shim,
    ),
    declare(ServiceAccounts, { metadata: ADMIN_ACCOUNT }),
    bindClusterRole(Identity.adminGroup, "cluster-admin", [toGroup(Identity.adminGroup), toAccount(ADMIN_ACCOUNT)]),
    bindClusterRole("nodeyard:kubelet-client", "system:kubelet-api-admin", [toUser(Identity.kubeletClient)]),
    bindClusterRole("nodeyard:konnectivity-server", "system:auth-delegator", [toUser(Identity.konnectivity)]),
    // Kubernetes grants this too, but an administrator who takes that away would have the API server's probes fail.
    ...grantRules(
      { name: "nodeyard:probes" },
      [{ nonResourceURLs: ["/livez", "/readyz"], verbs: ["get"] }],
      [toUser("system:anonymous")],
    ),
  ];
}

export function buildCloudControllerAccess(): Desired[] {
  const rules = [...RBAC_RULES.balancers, ...RBAC_RULES.nodeLifeCycle];
  return grantRules({ name: Identity.cloudController }, rules, [toUser(Identity.cloudController)]);
}
