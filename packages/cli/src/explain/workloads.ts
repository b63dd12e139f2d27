// Which pod of a workload to explain, or why the workload has too few.
import {
  type Event,
  findCondition,
  isConditionTrue,
  isDeleting,
  isFinished,
  type KubeObject,
  namespaced,
  type ObjectRef,
  type Pod,
  type Resource,
  toKey,
} from "@nodeyard/types";
import type { LabelSelector } from "./constraints.ts";
import { diagnoseDenial } from "./denial.ts";
import type { Diagnosis, Explanation } from "./diagnosis.ts";
import { getEventTime } from "./events.ts";

/** The fields that are read here, of all the kinds. */
export interface Workload extends KubeObject {
  spec?: { selector?: LabelSelector; replicas?: number; parallelism?: number; completions?: number; suspend?: boolean };
  status?: {
    desiredNumberScheduled?: number;
    succeeded?: number;
    conditions?: { type: string; status: string; message?: string }[];
  };
}

export const WORKLOADS = {
  Deployment: namespaced<Workload>("apps/v1", "Deployment"),
  StatefulSet: namespaced<Workload>("apps/v1", "StatefulSet"),
  DaemonSet: namespaced<Workload>("apps/v1", "DaemonSet"),
  ReplicaSet: namespaced<Workload>("apps/v1", "ReplicaSet"),
  Job: namespaced<Workload>("batch/v1", "Job"),
  CronJob: namespaced<Workload>("batch/v1", "CronJob"),
} satisfies Record<string, Resource<Workload>>;
export type WorkloadKind = keyof typeof WORKLOADS;
export const WORKLOAD_KINDS = Object.keys(WORKLOADS) as WorkloadKind[];

const SHORT_NAMES: Partial<Record<WorkloadKind, string>> = {
  Deployment: "deploy",
  StatefulSet: "sts",
  DaemonSet: "ds",
  ReplicaSet: "rs",
  CronJob: "cj",
};

/** By any of kubectl's names for it. */
export function findWorkloadKind(word: string): WorkloadKind | undefined {
  const name = word.toLowerCase().replace(/\.(apps|batch)$/, "");
  return WORKLOAD_KINDS.find((kind) => [kind.toLowerCase(), WORKLOADS[kind].plural, SHORT_NAMES[kind]].includes(name));
}

/** Those that one of the owners has made, newest first. */
export function filterOwned<T extends KubeObject>(objects: T[], owners: KubeObject[]): T[] {
  const uids = new Set(owners.map(({ metadata }) => metadata.uid));
  const getTime = ({ metadata }: T): string => metadata.creationTimestamp ?? "";
  return objects
    .filter(({ metadata }) => metadata.ownerReferences?.some(({ uid }) => uids.has(uid)))
    .sort((a, b) => getTime(b).localeCompare(getTime(a)));
}

export function isActive(pod: Pod): boolean {
  return !isFinished(pod) && !isDeleting(pod);
}

/** One without a node comes first. */
export function findPendingPod(pods: Pod[]): Pod | undefined {
  const pending = pods.filter((pod) => isActive(pod) && pod.status?.phase !== "Running");
  return pending.find(({ spec }) => !spec?.nodeName) ?? pending[0];
}

/** Where none is pending. A workload that lacks pods may be waiting for one that has failed or does not end. */
export function findUnreadyPod(workload: Workload, pods: Pod[]): Pod | undefined {
  const unready = pods.find((pod) => isActive(pod) && !isConditionTrue(pod, "Ready"));
  const isLacking = hasTooFewPods(workload, pods);
  return unready ?? (isLacking ? pods.find((pod) => !isActive(pod) && pod.status?.phase !== "Succeeded") : undefined);
}

export function countDesiredPods(workload: Workload): number {
  const { kind, spec = {}, status = {} } = workload;
  if (kind === "DaemonSet") return status.desiredNumberScheduled ?? 0;
  if (kind !== "Job") return kind === "CronJob" ? 0 : (spec.replicas ?? 1);
  if (spec.suspend || isConditionTrue(workload, "Complete") || isConditionTrue(workload, "Failed")) return 0;
  return Math.min(spec.parallelism ?? 1, (spec.completions ?? Infinity) - (status.succeeded ?? 0));
}

export function hasTooFewPods(workload: Workload, pods: Pod[]): boolean {
  return pods.filter(isActive).length < countDesiredPods(workload);
}

/** For a controller with too few pods. Its pods and events are newest first. An event outlasts the refusal that it tells of. */
export function explainRefusal(controller: Workload, pods: Pod[], events: Event[]): Explanation | undefined {
  const condition = findCondition(controller, "ReplicaFailure");
  const event = events.find(({ reason }) => reason === "FailedCreate");
  const isOutdated = event && Date.parse(getEventTime(event)) < Date.parse(pods[0]?.metadata.creationTimestamp ?? "");
  const message = condition?.message ?? (isOutdated ? undefined : event?.message);
  return message === undefined ? undefined : buildRefusal(controller.kind ?? "", controller.metadata, message);
}

/** A pod that admission denies never exists, and its controller may be of any kind. `events` are of FailedCreate, newest first. */
export function explainMissingPod({ namespace, name }: ObjectRef, events: Event[]): Explanation | undefined {
  const dropSuffix = (text: string): string => text.replace(/-[^-]+$/, "");
  const isRelated = (owner = ""): boolean => [owner, dropSuffix(owner)].includes(name) || dropSuffix(name) === owner;
  const event = events.find(({ involvedObject }) => isRelated(involvedObject.name));
  const { kind = "", name: owner = "" } = event?.involvedObject ?? {};
  return event && buildRefusal(kind, { namespace, name: owner }, event.message);
}

function buildRefusal(kind: string, controller: ObjectRef, message?: string): Explanation {
  return { steps: [{ kind, name: toKey(controller), finding: "cannot create its pod" }], ...diagnoseDenial(message) };
}

/** For a workload with no pod that is stuck, and no refusal. */
export function diagnoseWorkload(workload: Workload, pods: Pod[]): Diagnosis {
  const { kind, spec } = workload;
  const [active, desired] = [pods.filter(isActive).length, countDesiredPods(workload)];
  if (active < desired)
    return {
      reason: "Unknown",
      cause: `nodeyard does not know the cause. The ${kind} has ${active} of its ${desired} pods, and its controller reports no failure.`,
      fix: "Ask again in a moment. If it lasts, check that kube-controller-manager runs.",
    };
  if (active > 0)
    return { reason: "HasNode", cause: "Each of its pods has a node, and is ready.", fix: "None is needed." };
  const end = [findCondition(workload, "Failed"), findCondition(workload, "Complete")].find(Boolean);
  if (end)
    return {
      reason: "Ended",
      cause: `The Job has ended as ${end.type}${end.message ? `: ${end.message}` : "."}`,
      fix: "Create it again if it should run.",
    };
  const buildNoPods = (why: string, fix: string): Diagnosis => ({
    reason: "NoPods",
    cause: `The ${kind} wants no pod: ${why}.`,
    fix,
  });
  if (spec?.suspend)
    return buildNoPods("it is suspended", "Set suspend to false. A queue such as Kueue does that when it has quota.");
  if (kind === "CronJob") return buildNoPods("it has no Job", "Wait for its schedule.");
  if (kind === "DaemonSet")
    return buildNoPods(
      "no node matches its selector and tolerations",
      "Change them, or add such a node. Karpenter adds none for a DaemonSet.",
    );
  return buildNoPods("it is scaled to 0", "Scale it up.");
}
