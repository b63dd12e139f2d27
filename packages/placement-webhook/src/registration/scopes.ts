// Which namespaces the API server must call the webhook for.
import { formatSelector, NAMESPACE_NAME_LABEL, type Selector } from "@nodeyard/types";
import type { Policy } from "../policy/policy.ts";

/** What one webhook entry can select. An entry has one selector and a selector has no "or", so each needs its own. */
export interface Scope {
  namespaces: Selector;
  /** Then the control plane of a vCluster can start while the webhook is down. */
  onlyVClusterPods: boolean;
}

/** Each one repeats the CA bundle several times, and the configuration must fit in etcd. */
const MAX_SCOPES = 24;

/** A few selectors that cover every policy's namespaces: exactly those, unless there would be too many. */
export function computeScopes(policies: Policy[]): { scopes: Scope[]; isExact: boolean } {
  const wanted = policies.flatMap(({ namespaces, namespaceSelector, isForVCluster: onlyVClusterPods }) => {
    const byName: Selector = [{ key: NAMESPACE_NAME_LABEL, operator: "In", values: namespaces }];
    const selectors = [...(namespaces.length > 0 ? [byName] : []), ...(namespaceSelector ? [namespaceSelector] : [])];
    return selectors.map((selector) => ({ namespaces: selector, onlyVClusterPods }));
  });
  const exact = merge(wanted);
  if (exact.length <= MAX_SCOPES) return { scopes: exact, isExact: true };

  // A call for an ungoverned namespace is harmless, and a missing call is not.
  const firstTerms = merge(
    wanted.map((scope) => ({ ...scope, namespaces: sortBySelectivity(scope.namespaces).slice(0, 1) })),
  );
  const everything = [{ namespaces: [], onlyVClusterPods: false }];
  return { scopes: firstTerms.length <= MAX_SCOPES ? firstTerms : everything, isExact: false };
}

/** `team=a,env=x` and `team=b,env=x` become `team in (a,b),env=x`. */
function merge(scopes: Scope[]): Scope[] {
  const keys = new Set(
    scopes.flatMap(({ namespaces }) => namespaces.flatMap((r) => (r.operator === "In" ? r.key : []))),
  );
  // With more keys than MAX_SCOPES, merging cannot get under the limit.
  const passes = keys.size > MAX_SCOPES ? [] : [...keys].sort();
  const sorted = scopes.map((scope) => ({ ...scope, namespaces: sortBySelectivity(scope.namespaces) }));
  return ["", ...passes].reduce(mergeOn, sorted).sort((a, b) => (formatScope(a) < formatScope(b) ? -1 : 1));
}

function mergeOn(scopes: Scope[], key: string): Scope[] {
  const groups = new Map<string, { scope: Scope; at: number; values: Set<string> }>();
  for (const scope of scopes) {
    const at = scope.namespaces.findIndex((requirement) => requirement.key === key && requirement.operator === "In");
    const others = formatScope({ ...scope, namespaces: scope.namespaces.filter((_, index) => index !== at) });
    const id = `${at < 0} ${others}`;
    const group = groups.get(id) ?? { scope, at, values: new Set<string>() };
    for (const value of scope.namespaces[at]?.values ?? []) group.values.add(value);
    groups.set(id, group);
  }
  return [...groups.values()].map(({ scope, at, values }) => ({
    ...scope,
    namespaces: scope.namespaces.map((r, index) => (index === at ? { ...r, values: [...values].sort() } : r)),
  }));
}

/** Those that select the fewest namespaces first. */
function sortBySelectivity(selector: Selector): Selector {
  const rank = ({ key, operator }: Selector[number]): string => `${operator === "In" ? 0 : 1} ${key} ${operator}`;
  return selector.toSorted((a, b) => rank(a).localeCompare(rank(b)));
}

function formatScope({ namespaces, onlyVClusterPods }: Scope): string {
  return `${onlyVClusterPods} ${formatSelector(namespaces)}`;
}
