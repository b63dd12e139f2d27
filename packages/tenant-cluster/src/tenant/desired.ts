// What the builders return, and the parts that they share.
import {
  ClusterRoleBindings,
  ClusterRoles,
  ConfigMaps,
  type KubeObject,
  type ObjectRef,
  type PolicyRule,
  RBAC,
  type Resource,
  RoleBindings,
  Roles,
} from "@nodeyard/types";
import { stringify } from "yaml";

export const SYSTEM_NAMESPACE = "kube-system";

/** On every object that the sidecar writes. It deletes no object without it. */
export const MANAGED_BY = { key: "app.kubernetes.io/managed-by", value: "nodeyard" };

export interface Desired<T extends KubeObject = KubeObject> {
  resource: Resource<T>;
  object: T;
  /** For an object with fields that others decide. It gets that object as stored, and the others of its kind and namespace. */
  adapt?(stored: T | undefined, others: T[]): T;
}

export function declare<T extends KubeObject>(resource: Resource<T>, object: NoInfer<T>): Desired<T> {
  return { resource, object };
}

export type Subject = ObjectRef & { kind: string; apiGroup?: string };
type Rule = PolicyRule | { nonResourceURLs: string[]; verbs: string[] };

export const toUser = (name: string): Subject => ({ apiGroup: RBAC, kind: "User", name });
export const toGroup = (name: string): Subject => ({ apiGroup: RBAC, kind: "Group", name });
export const toAccount = (account: ObjectRef): Subject => ({ kind: "ServiceAccount", ...account });

/** Binds one of Kubernetes' own ClusterRoles. */
export function bindClusterRole(name: string, role: string, subjects: Subject[]): Desired {
  const roleRef = { apiGroup: RBAC, kind: ClusterRoles.kind, name: role };
  return declare(ClusterRoleBindings, { metadata: { name }, roleRef, subjects });
}

/** A role and its binding, of one name. Without a namespace, they are the cluster's. */
export function grantRules(metadata: ObjectRef, rules: Rule[], subjects: Subject[]): Desired[] {
  const [roles, bindings] = metadata.namespace ? [Roles, RoleBindings] : [ClusterRoles, ClusterRoleBindings];
  const roleRef = { apiGroup: RBAC, kind: roles.kind, name: metadata.name };
  return [declare(roles, { metadata, rules }), declare(bindings, { metadata, roleRef, subjects })];
}

export function grantConfigMap(role: string, { namespace, name }: ObjectRef, readers: Subject[]): Desired[] {
  const rule = { apiGroups: [""], resources: ["configmaps"], resourceNames: [name], verbs: ["get"] };
  return grantRules({ namespace, name: role }, [rule], readers);
}

/** `immutable` is stated so that it is repaired: it would keep the signer out of cluster-info. */
export function buildConfigMap(metadata: ObjectRef, data: Record<string, string>): Desired {
  return declare(ConfigMaps, { metadata, data, immutable: false });
}

/** Go's programs read YAML 1.1, in which an unquoted `no` is not text. */
export function formatYaml(value: object): string {
  return stringify(value, { version: "1.1", lineWidth: 0, aliasDuplicateObjects: false });
}
