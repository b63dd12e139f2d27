import {
  formatSelector,
  type PodSpec,
  type Requirement,
  satisfies,
  type Selector,
  type Taint,
  tolerates,
  toSelector,
} from "@nodeyard/types";

/** A node must match one of these. */
export function getNodeSelectors({ nodeSelector = {}, affinity }: PodSpec): Selector[] {
  const terms = affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [{}];
  return terms.map(({ matchExpressions = [] }) => [
    ...toSelector(nodeSelector),
    ...(matchExpressions as Requirement[]),
  ]);
}

export function describeSelectors(spec: PodSpec): string {
  return getNodeSelectors(spec).map(formatSelector).join(" or ");
}

/** `valuesOf` gives the values that a label can have, where undefined stands for its absence. */
export function canMatch(spec: PodSpec, getLabelValues: (key: string) => (string | undefined)[] | "any"): boolean {
  return getNodeSelectors(spec).some((selector) =>
    selector.every((requirement) => {
      const values = getLabelValues(requirement.key);
      return values === "any" || values.some((value) => satisfies(requirement, value));
    }),
  );
}

export function findUntoleratedTaint({ tolerations = [] }: PodSpec, taints: Taint[] = []): string | undefined {
  const taint = taints.find(
    (each) => each.effect !== "PreferNoSchedule" && !tolerations.some((toleration) => tolerates(toleration, each)),
  );
  return taint && `${taint.key}${taint.value ? `=${taint.value}` : ""}:${taint.effect}`;
}
