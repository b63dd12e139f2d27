// A pod's scheduling constraints: selectors, tolerations and requests.
import {
  findUntoleratedTaint,
  formatSelector,
  type PodSpec,
  type Requirement,
  type ResourceList,
  satisfies,
  type Selector,
  type Taint,
  toSelector,
} from "@nodeyard/types";

/** The values that a label of a node can have. Undefined means that the node lacks it. */
export type LabelValues = (string | undefined)[] | "any";

/** A node must match one of these. */
function getNodeSelectors({ nodeSelector = {}, affinity }: PodSpec): Selector[] {
  const terms = affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [{}];
  return terms.map(({ matchExpressions = [] }) => [
    ...toSelector(nodeSelector),
    ...(matchExpressions as Requirement[]),
  ]);
}

export function describeSelectors(spec: PodSpec): string {
  return getNodeSelectors(spec).map(formatSelector).join(" or ");
}

export function canMatch(spec: PodSpec, getLabelValues: (key: string) => LabelValues): boolean {
  return getNodeSelectors(spec).some((selector) =>
    selector.every((requirement) => {
      const values = getLabelValues(requirement.key);
      return values === "any" || values.some((value) => satisfies(requirement, value));
    }),
  );
}

export function describeUntoleratedTaint({ tolerations }: PodSpec, taints?: Taint[]): string | undefined {
  const taint = findUntoleratedTaint(taints, tolerations);
  return taint && `${taint.key}${taint.value ? `=${taint.value}` : ""}:${taint.effect}`;
}

export function describeResources(resources: ResourceList): string {
  const entries = Object.entries(resources).filter(([name]) => name !== "pods");
  return entries.map(([name, amount]) => `${name}=${amount}`).join(", ") || "nothing";
}
