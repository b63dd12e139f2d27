// What a pod and its events show without a look at any pool.
import {
  type Event,
  findCondition,
  isDeleting,
  isFinished,
  type ObjectRef,
  parseKey,
  type Pod,
  sumPodRequests,
  toKey,
} from "@nodeyard/types";
import { describeResources } from "./constraints.ts";
import { type Diagnosis, type Explanation, prependSteps, type Step } from "./diagnosis.ts";

/** NAME or NAMESPACE/NAME, with or without kubectl's pod/ in front. */
export function parsePodRef(text: string, namespace: string): ObjectRef {
  return { namespace, ...parseKey(text.replace(/^(pods?|po)\//, "")) };
}

export function buildPodStep({ metadata, spec = { containers: [] }, status }: Pod): Step {
  const finding = `is ${status?.phase ?? "Pending"}, and requests ${describeResources(sumPodRequests(spec))}`;
  return { kind: "pod", name: toKey(metadata), finding };
}

/** Undefined if the pod is waiting for a scheduler. */
export function diagnosePod(pod: Pod): Diagnosis | undefined {
  const { nodeName, schedulingGates: [gate] = [] } = pod.spec ?? {};
  if (nodeName)
    return {
      reason: "HasNode",
      cause: `It is bound to the node ${nodeName}.`,
      fix: "If it does not run, `kubectl describe pod` says why.",
    };
  if (isDeleting(pod) || isFinished(pod))
    return { reason: "Ended", cause: "It has ended, or is being deleted.", fix: "Ask about the pod that replaces it." };
  if (!gate) return undefined;
  return {
    reason: "Gated",
    cause: `It is held by the scheduling gate ${gate.name}.`,
    fix: "Have the controller that set the gate remove it.",
  };
}

/** The host refused vCluster's copy of a pod, or a controller's pod. */
export function diagnoseDenial(message = ""): Diagnosis {
  return {
    reason: "Denied",
    cause: `The pod was refused: ${message.replace(/^.*denied the request: /s, "")}`,
    fix: "Change the pod so that the host admits it.",
  };
}

/** A pod that admission denies never exists, so a user has only its controller's name. `events` are of FailedCreate. */
export function explainMissingPod({ namespace, name }: ObjectRef, events: Event[]): Explanation | undefined {
  const isRelated = (owner = ""): boolean =>
    owner === name || owner.startsWith(`${name}-`) || name.startsWith(`${owner}-`);
  const event = events.findLast(({ involvedObject }) => isRelated(involvedObject.name));
  if (!event) return undefined;
  const { kind = "", name: owner } = event.involvedObject;
  const step = { kind, name: `${namespace}/${owner}`, finding: "cannot create its pod" };
  return prependSteps([step], diagnoseDenial(event.message));
}

export function diagnoseUnschedulable(pod: Pod, fix: string): Diagnosis {
  const message = findCondition(pod, "PodScheduled")?.message;
  if (message)
    return {
      reason: "Unschedulable",
      cause: `The scheduler says: ${message.replace(/ (no new claims|preemption:).*/s, "")}`,
      fix,
    };
  return {
    reason: "NotSeen",
    cause: `Neither ${pod.spec?.schedulerName} nor vCluster has reported on it.`,
    fix: "Check that the scheduler, or vCluster, is running.",
  };
}

export function sortNewestFirst(events: Event[]): Event[] {
  const getTime = (event: Event): string =>
    event.series?.lastObservedTime ?? event.lastTimestamp ?? event.eventTime ?? "";
  return events.toSorted((a, b) => getTime(b).localeCompare(getTime(a)));
}
