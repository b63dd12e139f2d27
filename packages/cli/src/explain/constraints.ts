// A pod's scheduling constraints: selectors, tolerations and requests.
import {
  canMatch,
  findUntoleratedTaint,
  formatSelector,
  type Labels,
  type Node,
  type PodSpec,
  type Requirement,
  type ResourceList,
  type Selector,
  type Taint,
  toSelector,
} from "@nodeyard/types";

/** The one field that a node affinity can match. Here it counts as a label. */
export const NODE_NAME_KEY = "metadata.name";

/** Something that allows a pod only nodes with certain labels. */
export interface LabelConstraint {
  reason: "VolumeNodeConflict" | "PodAffinity" | "PodAntiAffinity" | "TopologySpread";
  /** A node must match one of these. */
  selectors: Selector[];
  /** What it demands and why, in whole sentences. */
  rule: string;
  fix: string;
}

export interface LabelSelector {
  matchLabels?: Labels;
  matchExpressions?: { key: string; operator: string; values?: string[] }[];
}

export function fromLabelSelector({ matchLabels = {}, matchExpressions = [] }: LabelSelector): Selector {
  return [...toSelector(matchLabels), ...(matchExpressions as Requirement[])];
}

export function describeSelectors(selectors: Selector[]): string {
  return selectors.map(formatSelector).join(" or ") || "an empty term of a node affinity";
}

export function getNodeLabel({ metadata: { name, labels = {} } }: Node, key: string): string | undefined {
  if (key === NODE_NAME_KEY) return name;
  return Object.hasOwn(labels, key) ? labels[key] : undefined;
}

export function matchesNode(selectors: Selector[], node: Node): boolean {
  return canMatch(selectors, (key) => [getNodeLabel(node, key)]);
}

/** For each key that the selectors name, the values that are on offer. It ends "Its nodes have ...". */
export function describeLabelValues(
  selectors: Selector[],
  listValues: (key: string) => (string | undefined)[],
): string {
  const keys = [...new Set(selectors.flat().map(({ key }) => key))];
  const parts = keys.map((key) => {
    const values = [...new Set(listValues(key))].filter((value) => value !== undefined).sort();
    if (values.length === 0) return `no label ${key}`;
    return values.length === 1 ? `${key}=${values.join()}` : `${key} in (${formatList(values)})`;
  });
  return parts.join("; ");
}

export function formatList(items: string[], most = 5): string {
  const more = items.length - most;
  return `${items.slice(0, most).join(", ")}${more > 0 ? ` and ${more} more` : ""}`;
}

export function describeUntoleratedTaint({ tolerations }: PodSpec, taints?: Taint[]): string | undefined {
  const taint = findUntoleratedTaint(taints, tolerations);
  return taint && `${taint.key}${taint.value ? `=${taint.value}` : ""}:${taint.effect}`;
}

export function describeResources(resources: ResourceList): string {
  const entries = Object.entries(resources).filter(([name]) => name !== "pods");
  return entries.map(([name, amount]) => `${name}=${amount}`).join(", ") || "nothing";
}
