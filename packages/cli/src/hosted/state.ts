// What a hosted cluster's status and pods say together. A report counts only while its pod exists.
import {
  findCondition,
  getTenantClusterNames,
  isConditionTrue,
  isDeleting,
  isFinished,
  type Labels,
  matchesSelector,
  type ObjectRef,
  type Pod,
  type PodReport,
  type TenantClusterStatus,
  toSelector,
} from "@nodeyard/types";

/** A release of the chart tenant-cluster. */
export type ClusterRef = Required<ObjectRef>;

export interface ClusterState extends ClusterRef {
  status: TenantClusterStatus;
  controlPlanePods: Pod[];
  etcdPods: Pod[];
}

/** `pods` may hold those of other clusters. */
export function buildClusterState(
  { namespace, name }: ClusterRef,
  status: TenantClusterStatus,
  pods: Pod[],
): ClusterState {
  const names = getTenantClusterNames(name);
  const select = (labels: Labels): Pod[] =>
    pods
      .filter(
        ({ metadata }) => metadata.namespace === namespace && matchesSelector(toSelector(labels), metadata.labels),
      )
      .filter((pod) => !isFinished(pod))
      .sort((a, b) => a.metadata.name.localeCompare(b.metadata.name));
  return {
    namespace,
    name,
    status,
    controlPlanePods: select(names.controlPlanePods),
    etcdPods: select(names.etcdPods),
  };
}

/** A pod that is being deleted stays Ready for a while. */
export function isPodReady(pod: Pod): boolean {
  return isConditionTrue(pod, "Ready") && !isDeleting(pod);
}

export function hasReadyControlPlane({ controlPlanePods }: ClusterState): boolean {
  return controlPlanePods.some(isPodReady);
}

/** For how long a control plane pod has been Ready. Infinity if none says. */
export function measureReadyMs({ controlPlanePods }: ClusterState, now: number): number {
  const times = controlPlanePods.filter(isPodReady).map((pod) => findCondition(pod, "Ready")?.lastTransitionTime);
  return Math.max(0, ...times.map((time) => (time ? now - Date.parse(time) : Infinity)));
}

export function isClusterReady(state: ClusterState): boolean {
  return !!state.status.cluster?.isJoinable && hasReadyControlPlane(state);
}

export function listPodReports({ status, etcdPods, controlPlanePods }: ClusterState): (PodReport & { pod: Pod })[] {
  return [...etcdPods, ...controlPlanePods].map((pod) => ({ ...status.pods[pod.metadata.name], pod }));
}

/** What holds pods back, whether or not others are Ready. */
export function listPodWaits(state: ClusterState): string[] {
  return listPodReports(state).flatMap(({ pod, waitingFor }) => {
    const reason = isPodReady(pod) || isDeleting(pod) ? undefined : (describeStuckPod(pod) ?? waitingFor);
    return reason ? `${pod.metadata.name}: ${reason}` : [];
  });
}

export function listProblems(state: ClusterState): string[] {
  const ofCluster = hasReadyControlPlane(state) ? (state.status.cluster?.problems ?? []) : [];
  return [
    ...ofCluster.map(({ message }) => message),
    ...listPodReports(state).flatMap(({ pod, problem }) => (problem ? `${pod.metadata.name}: ${problem}` : [])),
  ];
}

/** Never empty for a cluster that is not ready. */
export function listNotReadyReasons(state: ClusterState): string[] {
  const { namespace, name, status, etcdPods, controlPlanePods } = state;
  const describeAbsence = (pods: Pod[], owner: string): string[] =>
    pods.length > 0 ? [] : [`The ${owner} has no pod. If that lasts, see kubectl get events -n ${namespace}.`];
  const reasons = [
    ...describeAbsence(etcdPods, `StatefulSet ${name}-etcd`),
    ...describeAbsence(controlPlanePods, `Deployment ${name}`),
    ...listPodWaits(state),
  ];
  if (reasons.length > 0 || isClusterReady(state)) return reasons;
  if (!hasReadyControlPlane(state)) return ["No control plane pod is Ready yet."];
  if (!status.cluster) return ["The control plane has not reported yet."];
  return [status.cluster.endpoint ? "Machines cannot join it yet." : "It has no endpoint for machines yet."];
}

const STARTING_REASONS = ["PodInitializing", "ContainerCreating"];
const STORAGE_CLASS_KEY = "controlPlane.backingStore.etcd.deploy.statefulSet.persistence.volumeClaim.storageClass";

/** What its sidecar cannot report, because that does not run. */
function describeStuckPod(pod: Pod): string | undefined {
  const { status: isScheduled, message = "" } = findCondition(pod, "PodScheduled") ?? {};
  if (isScheduled === "False") {
    if (!/unbound .*PersistentVolumeClaim/.test(message))
      return `It has no node: ${message.replace(/ (no new claims|preemption:).*/s, "")}`;
    return `Its PersistentVolumeClaims are not bound. If that lasts, check that the host has a default StorageClass, or set ${STORAGE_CLASS_KEY}.`;
  }
  const { initContainerStatuses = [], containerStatuses = [] } = pod.status ?? {};
  for (const { name, image, state } of [...initContainerStatuses, ...containerStatuses]) {
    const { reason, message: detail } = state?.waiting ?? {};
    if (!reason || STARTING_REASONS.includes(reason)) continue;
    if (reason.includes("Image")) {
      const key = name === "sidecar" ? "image.registry" : "the version, and controlPlane.advanced.defaultImageRegistry";
      return `The image ${image} cannot be pulled. Check ${key}.`;
    }
    if (reason !== "CrashLoopBackOff") return `The container ${name} cannot start: ${detail ?? reason}`;
    return `The container ${name} keeps exiting. See kubectl logs -n ${pod.metadata.namespace} ${pod.metadata.name} -c ${name}.`;
  }
  return undefined;
}
