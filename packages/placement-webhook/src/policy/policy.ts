import type { PolicySpec } from "@nodeyard/config/placement-webhook";
import { type Labels, matchesSelector, type Selector, type Toleration, VClusterLabel } from "@nodeyard/types";

/** A policy from any source, with its defaults applied. */
export interface Policy {
  /** Listed in the pod's annotation. */
  name: string;
  /** Used in messages. */
  displayName: string;
  mode: "Enforce" | "Warn";
  namespaces: string[];
  namespaceSelector?: Selector;
  podSelector: Selector;
  isForVCluster: boolean;
  /** The nodes that its pods may run on. */
  pool: Selector;
  tolerations: Toleration[];
  allowedTolerations?: Toleration[];
  onConflict: "Deny" | "Override";
  /** Set when its rules cannot be parsed. Its pods are then denied, because nobody can tell where they may run. */
  parseError?: string;
}

export function buildPolicy(name: string, displayName: string, spec: Partial<PolicySpec>): Policy {
  const { namespaces = [], namespaceSelector, podSelector = [], vclusterName, mode = "Enforce" } = spec;
  const { nodeSelector: pool = [], tolerations = [], allowedTolerations, onConflict = "Deny" } = spec;
  // vCluster sets this label on each pod that it writes, and renames a tenant's label of the same name.
  const workloads: Selector = vclusterName
    ? [{ key: VClusterLabel.managedBy, operator: "In", values: [vclusterName] }]
    : [];
  const scope = {
    namespaces,
    namespaceSelector,
    podSelector: [...podSelector, ...workloads],
    isForVCluster: !!vclusterName,
  };
  return { name, displayName, mode, ...scope, pool, tolerations, allowedTolerations, onConflict };
}

/** The policies whose `podSelector` matches any of the label sets. */
export function filterByPodLabels(policies: Policy[], ...labelSets: (Labels | undefined)[]): Policy[] {
  return policies.filter(({ podSelector }) => labelSets.some((labels) => matchesSelector(podSelector, labels)));
}
