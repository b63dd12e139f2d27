import { isDaemonPod, isDeleting, isFinished, type Pod, toKey } from "@nodeyard/types";

const MAX_NAMES = 3;

/** The pods that need their node. Those of DaemonSets, and static pods, are only there because of it. */
export function listWorkloadPods(pods: Pod[]): Pod[] {
  const isStatic = ({ metadata }: Pod): boolean => !!metadata.ownerReferences?.some(({ kind }) => kind === "Node");
  return pods.filter((pod) => !isFinished(pod) && !isDeleting(pod) && !isDaemonPod(pod) && !isStatic(pod));
}

export function describePods(pods: Pod[]): string {
  const names = pods.slice(0, MAX_NAMES).map(({ metadata }) => toKey(metadata));
  const more = pods.length > MAX_NAMES ? ` and ${pods.length - MAX_NAMES} more` : "";
  return `the ${pods.length === 1 ? "pod" : "pods"} ${names.join(", ")}${more}`;
}
