// What a pod and its events show without a look at any node or pool.
import {
  type Event,
  findCondition,
  getSparePool,
  isDeleting,
  isFinished,
  type ObjectRef,
  parseKey,
  type Pod,
  type PodSpec,
  sumPodRequests,
  toKey,
} from "@nodeyard/types";
import { describeResources } from "./constraints.ts";
import type { Diagnosis, Step } from "./diagnosis.ts";
import { getReporter, toSentence } from "./events.ts";
import { findWorkloadKind, type WorkloadKind } from "./workloads.ts";

export const DEFAULT_SCHEDULER = "default-scheduler";

export interface PodRef extends ObjectRef {
  /** It names a workload, one of whose pods is meant. `word` is the kind as it was typed, which may be a namespace too. */
  workload?: { kind: WorkloadKind; word: string };
}

/** NAME or NAMESPACE/NAME, with or without a kind in front as kubectl writes it: pod/, deployment/, sts/, job.batch/. */
export function parsePodRef(text: string, namespace: string): PodRef {
  const { namespace: word = "", name: rest } = parseKey(text);
  const kind = findWorkloadKind(word);
  if (kind) return { namespace, ...parseKey(rest), workload: { kind, word } };
  return { namespace, ...parseKey(text.replace(/^(pods?|po)\//, "")) };
}

export function getSpec({ spec }: Pod): PodSpec {
  return spec ?? { containers: [] };
}

export function buildPodStep(pod: Pod): Step {
  const requests = describeResources(sumPodRequests(getSpec(pod)));
  const pool = getSparePool(pod);
  const purpose = pool === undefined ? "" : `, as a placeholder for the spare capacity of the pool ${pool}`;
  return {
    kind: "pod",
    name: toKey(pod.metadata),
    finding: `is ${pod.status?.phase ?? "Pending"}, and requests ${requests}${purpose}`,
  };
}

/** For a pod with no node. Undefined if it is waiting for a scheduler. */
export function diagnosePod(pod: Pod): Diagnosis | undefined {
  if (isDeleting(pod) || isFinished(pod))
    return { reason: "Ended", cause: "It has ended, or is being deleted.", fix: "Ask about the pod that replaces it." };
  const gates = pod.spec?.schedulingGates?.map(({ name }) => name) ?? [];
  if (gates.length === 0) return undefined;
  return {
    reason: "Gated",
    cause: `It is held by the scheduling gate${gates.length > 1 ? "s" : ""} ${gates.join(" and ")}.`,
    fix: "Have the controller that set the gate remove it. Until then neither the scheduler nor Karpenter looks at the pod.",
  };
}

/** Karpenter adds a node only for such a pod, whichever scheduler has marked it. */
export function isMarkedUnschedulable(pod: Pod): boolean {
  return findCondition(pod, "PodScheduled")?.reason === "Unschedulable";
}

/** For a pod that no scheduler has marked unschedulable. `hasLease`: a current Lease has the name of its scheduler. */
export function diagnoseUnmarked(pod: Pod, events: Event[], hasLease: boolean): Diagnosis {
  const name = pod.spec?.schedulerName ?? DEFAULT_SCHEDULER;
  const said =
    findCondition(pod, "PodScheduled")?.message ?? events.find((each) => getReporter(each) === name)?.message;
  if (name === DEFAULT_SCHEDULER) {
    if (said) return diagnoseUnknown(pod, events);
    const cause = `Neither ${name} nor vCluster has reported on it.`;
    return { reason: "NotSeen", cause, fix: "Check that the scheduler, or vCluster, is running." };
  }
  const effect = "The default scheduler leaves such a pod alone, and Karpenter waits until it is marked Unschedulable.";
  if (said || hasLease)
    return {
      reason: "OtherScheduler",
      cause: `Its schedulerName is ${name}, which ${said ? `says: ${toSentence(said)}` : "runs, and has not reported on it."} ${effect}`,
      fix: `See the log and the queues of ${name}, or create the pod without schedulerName.`,
    };
  return {
    reason: "SchedulerNotFound",
    cause: `Its schedulerName is ${name}, and no scheduler of that name has reported on it or holds a Lease. ${effect}`,
    fix: `Start ${name}, or create the pod without schedulerName.`,
  };
}

export function diagnosePreemption({ status }: Pod): Diagnosis | undefined {
  if (!status?.nominatedNodeName) return undefined;
  return {
    reason: "Preempting",
    cause: `The scheduler has evicted pods of a lower priority from the node ${status.nominatedNodeName}, and waits for them to end.`,
    fix: "Wait for their grace period. If it lasts, look for pods that stay Terminating on that node.",
  };
}

export function quoteScheduler(pod: Pod): string {
  const message = findCondition(pod, "PodScheduled")?.message?.replace(/ (no new claims|preemption:).*/s, "");
  const name = pod.spec?.schedulerName ?? DEFAULT_SCHEDULER;
  const subject = name === DEFAULT_SCHEDULER ? "The scheduler" : `The scheduler ${name}`;
  return message ? `${subject} says: ${toSentence(message)}` : `${subject} has said nothing.`;
}

/** Karpenter's last word on the pod. `events` are newest first. */
export function findKarpenterEvent(events: Event[]): Event | undefined {
  return events.find((event) => getReporter(event) === "karpenter");
}

export function isRefusedByKarpenter(events: Event[]): boolean {
  return findKarpenterEvent(events)?.reason === "FailedScheduling";
}

export function diagnoseUnknown(pod: Pod, events: Event[]): Diagnosis {
  const event = findKarpenterEvent(events);
  const karpenter = event ? `Karpenter says: ${toSentence(event.message)}` : "Karpenter has said nothing.";
  return {
    reason: isRefusedByKarpenter(events) ? "KarpenterRefuses" : "Unknown",
    cause: `nodeyard does not know the cause. ${quoteScheduler(pod)} ${karpenter}`,
    fix: "Go by those messages. If the cluster has just changed, ask again: the scheduler may wait 5 minutes before it retries.",
  };
}
