// The nodes that a pod's nodeSelector and node affinity allow.
import { groupBy } from "./group-by.ts";
import type { NodeSelectorTerm, PodSpec } from "./objects.ts";
import { satisfies, type Selector, toSelector } from "./selector.ts";

/** The values that a label of a node can have. Undefined means that the node lacks it. */
export type LabelValues = (string | undefined)[] | "any";

export function toNodeSelectors(terms: NodeSelectorTerm[]): Selector[] {
  const selectors = terms.map(({ matchExpressions = [], matchFields = [] }) => [...matchExpressions, ...matchFields]);
  // An empty term matches no node.
  return selectors.filter((selector) => selector.length > 0) as Selector[];
}

/** A node must match one of these. */
export function getNodeSelectors({ nodeSelector = {}, affinity }: PodSpec): Selector[] {
  const terms = affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
  return (terms ? toNodeSelectors(terms) : [[]]).map((selector) => [...toSelector(nodeSelector), ...selector]);
}

/** A node has one value for each label, so that value must meet all the requirements on its key. */
export function canMatch(selectors: Selector[], getLabelValues: (key: string) => LabelValues): boolean {
  return selectors.some((selector) =>
    [...groupBy(selector, ({ key }) => key)].every(([key, requirements]) => {
      const values = getLabelValues(key);
      return values === "any" || values.some((value) => requirements.every((each) => satisfies(each, value)));
    }),
  );
}
