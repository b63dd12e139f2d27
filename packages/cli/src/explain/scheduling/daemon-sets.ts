// The DaemonSets' pods that Karpenter expects on a new node.
import {
  canMatch,
  findUntoleratedTaint,
  getNodeSelectors,
  type KubeObject,
  type NodePool,
  type Pod,
  type PodSpec,
  type ReportedType,
  toKey,
} from "@nodeyard/types";
import type { LabelSelector } from "../constraints.ts";
import { getLabelValues } from "../pool-state.ts";
import type { Occupant } from "./size.ts";

export interface DaemonSet extends KubeObject {
  spec: { selector: LabelSelector; template: { spec: PodSpec } };
  status?: { currentNumberScheduled?: number };
}

export type DaemonSetPod = Occupant;

/** A real pod has what admission adds, such as a LimitRange's defaults. Its affinity names its own node, so the template's counts. */
export function buildDaemonSetPod({ metadata, spec: { template } }: DaemonSet, pod?: Pod): DaemonSetPod {
  const name = toKey(metadata);
  if (pod?.spec) return { name, spec: { ...pod.spec, affinity: template.spec.affinity } };
  // The API server takes a limit for a missing request, in a pod but not in a template.
  const withRequests = (containers: PodSpec["containers"] = []): PodSpec["containers"] =>
    containers.map((each) => ({
      ...each,
      resources: { requests: { ...each.resources?.limits, ...each.resources?.requests } },
    }));
  const { containers, initContainers } = template.spec;
  return {
    name,
    spec: { ...template.spec, containers: withRequests(containers), initContainers: withRequests(initContainers) },
  };
}

export function filterDaemonSets(daemonSets: DaemonSetPod[], nodePool: NodePool, type: ReportedType): DaemonSetPod[] {
  return daemonSets.filter(
    ({ spec }) =>
      !findUntoleratedTaint(nodePool.spec.template.spec.taints, spec.tolerations) &&
      canMatch(getNodeSelectors(spec), (key) => getLabelValues(key, nodePool, type)),
  );
}
