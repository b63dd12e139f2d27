import type { Client } from "@nodeyard/kube";
import {
  ClusterRoleBindings,
  ClusterRoles,
  GROUP,
  type KubeObject,
  type PolicyRule,
  RBAC,
  type Resource,
  RoleBindings,
  Roles,
  ServiceAccounts,
  type Unstructured,
} from "@nodeyard/types";

/** By namespace, with "" for the whole cluster. An empty list revokes an earlier grant. */
export type Grants = Record<string, PolicyRule[]>;

export interface Account {
  namespace: string;
  name: string;
  grants: Grants;
  /** Admission policies that come with the account, and their bindings. */
  policies?: Omit<AccountObject, "isWanted">[];
}

interface AccountObject {
  resource: Resource<KubeObject>;
  object: Unstructured;
  /** False for an object that is deleted if it exists. */
  isWanted: boolean;
}

export const ACCOUNT_LABELS = { "app.kubernetes.io/part-of": "nodeyard" };

export function buildAccountObjects({ namespace, name, grants, policies = [] }: Account): AccountObject[] {
  const build = (resource: Resource<KubeObject>, object: Unstructured, isWanted = true): AccountObject => ({
    resource,
    object: { apiVersion: resource.apiVersion, kind: resource.kind, ...object },
    isWanted,
  });
  const labels = ACCOUNT_LABELS;
  const subjects = [{ kind: ServiceAccounts.kind, namespace, name }];
  const roles = Object.entries(grants).flatMap(([roleNamespace, rules]) => {
    const [role, binding] = roleNamespace ? [Roles, RoleBindings] : [ClusterRoles, ClusterRoleBindings];
    const metadata = { name: `access.${name}.${namespace}.${GROUP}`, namespace: roleNamespace || undefined, labels };
    const roleRef = { apiGroup: RBAC, kind: role.kind, name: metadata.name };
    return [
      build(role, { metadata, rules }, rules.length > 0),
      build(binding, { metadata, roleRef, subjects }, rules.length > 0),
    ];
  });
  const policyObjects = policies.map(({ resource, object }) => build(resource, object));
  return [build(ServiceAccounts, { metadata: { namespace, name, labels } }), ...roles, ...policyObjects];
}

export async function applyAccount(client: Client, account: Account): Promise<void> {
  for (const { resource, object, isWanted } of buildAccountObjects(account)) {
    await (isWanted ? client.apply(resource, object) : client.delete(resource, object.metadata));
  }
}
