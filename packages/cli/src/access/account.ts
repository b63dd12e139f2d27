import { type Client, getObjectPath, poll } from "@nodeyard/kube";
import {
  ClusterRoleBindings,
  ClusterRoles,
  GROUP,
  type KubeObject,
  type PolicyRule,
  RBAC,
  readSecretText,
  type Resource,
  RoleBindings,
  Roles,
  Secrets,
  ServiceAccounts,
  type Unstructured,
} from "@nodeyard/types";

export interface Account {
  namespace: string;
  name: string;
  /** By namespace, with "" for the whole cluster. No rules take an earlier grant away. */
  grants: Record<string, PolicyRule[]>;
  /** Admission policies that come with the account, and their bindings. */
  policies?: Omit<AccountObject, "isWanted">[];
}

interface AccountObject {
  resource: Resource<KubeObject>;
  object: Unstructured;
  isWanted: boolean;
}

const labels = { "app.kubernetes.io/part-of": "nodeyard" };

export function buildAccountObjects({ namespace, name, grants, policies = [] }: Account): AccountObject[] {
  const part = (resource: Resource<KubeObject>, object: Unstructured, isWanted = true): AccountObject => ({
    resource,
    object: { apiVersion: resource.apiVersion, kind: resource.kind, ...object },
    isWanted,
  });
  const subjects = [{ kind: ServiceAccounts.kind, namespace, name }];
  const roles = Object.entries(grants).flatMap(([roleNamespace, rules]) => {
    const [role, binding] = roleNamespace ? [Roles, RoleBindings] : [ClusterRoles, ClusterRoleBindings];
    const metadata = { name: `access.${name}.${namespace}.${GROUP}`, namespace: roleNamespace || undefined, labels };
    const roleRef = { apiGroup: RBAC, kind: role.kind, name: metadata.name };
    return [
      part(role, { metadata, rules }, rules.length > 0),
      part(binding, { metadata, roleRef, subjects }, rules.length > 0),
    ];
  });
  const others = policies.map(({ resource, object }) => part(resource, object));
  return [part(ServiceAccounts, { metadata: { namespace, name, labels } }), ...roles, ...others];
}

export async function createAccount(client: Client, account: Account): Promise<void> {
  for (const { resource, object, isWanted } of buildAccountObjects(account)) {
    await (isWanted ? client.apply(resource, object) : client.delete(resource, object.metadata));
  }
}

/** It works until its Secret is deleted, so that machines are not stranded on the day that it would expire. */
export async function createLongLivedToken(client: Client, { namespace, name }: Account): Promise<string> {
  const metadata = {
    namespace,
    name: `${name}-token`,
    labels,
    annotations: { "kubernetes.io/service-account.name": name },
  };
  await client.apply(Secrets, { metadata, type: "kubernetes.io/service-account-token" });
  const token = await poll(async () => readSecretText((await client.get(Secrets, metadata)) ?? { metadata }, "token"), {
    timeoutMs: 20_000,
  });
  if (!token)
    throw new Error(
      "Nothing in this cluster fills in the Secrets of ServiceAccounts. Pass --duration for a token that expires.",
    );
  return token;
}

export async function requestExpiringToken(
  client: Client,
  account: Account,
  ms: number,
): Promise<{ token: string; expirationTimestamp: string }> {
  const request = {
    path: `${getObjectPath(ServiceAccounts, account)}/token`,
    body: { spec: { expirationSeconds: Math.ceil(ms / 1000) } },
  };
  return (await client.json<{ status: { token: string; expirationTimestamp: string } }>({ ...request, method: "POST" }))
    .status;
}
