// Why a pod that names its node does not run there.
import {
  type Event,
  findCondition,
  isConditionTrue,
  isDeleting,
  isFinished,
  type Node,
  type Pod,
  quoteShell,
} from "@nodeyard/types";
import type { Diagnosis } from "./diagnosis.ts";
import { getReporter, toSentence } from "./events.ts";

/** The reasons of a container that only waits for its turn. */
const STARTING = ["ContainerCreating", "PodInitializing"];
const START_FAILURES = [
  "FailedMount",
  "FailedAttachVolume",
  "FailedMapVolume",
  "FailedCreatePodSandBox",
  "NetworkNotReady",
];

const IMAGE_FIX = "Check the image's name and tag, the pod's imagePullSecrets, and that the node reaches the registry.";
const NETWORK_FIX = "Check the CNI and the container runtime on that node.";
const KUBELET_FIXES = new Map([
  ["ErrImagePull", IMAGE_FIX],
  ["ImagePullBackOff", IMAGE_FIX],
  ["InvalidImageName", IMAGE_FIX],
  ["CreateContainerConfigError", "Create what the container refers to, or change the container."],
  ["CrashLoopBackOff", "`kubectl logs --previous` shows why the container ends."],
  ["FailedMount", "Create what the volume refers to, or check its CSI driver on that node."],
  ["FailedAttachVolume", "Check that no other node still has the volume, and see its CSI driver's log."],
  ["FailedCreatePodSandBox", NETWORK_FIX],
  ["NetworkNotReady", NETWORK_FIX],
]);

/** No kubelet has taken it. */
export function isUnstarted(pod: Pod): boolean {
  return !pod.status?.startTime && !isFinished(pod) && !isDeleting(pod);
}

/** `found` is absent if the user may not read Nodes. `events` are the pod's, newest first. */
export function diagnoseBoundPod(pod: Pod, found: { node?: Node } | undefined, events: Event[]): Diagnosis {
  const name = pod.spec?.nodeName ?? "";
  const bound = `It is bound to the node ${name}`;
  // The kubelet has the same start for every pod that its own admission refuses.
  if (pod.status?.phase === "Failed" && pod.status.message?.startsWith("Pod was rejected"))
    return {
      reason: "KubeletRejected",
      cause: `${bound}, whose kubelet has rejected it with ${pod.status.reason}: ${pod.status.message}`,
      fix: "A rejected pod is never tried again. Create it anew without nodeName, so that the scheduler finds a node that fits.",
    };
  if (found && !isFinished(pod)) {
    if (!found.node) return diagnoseMissingNode(name);
    if (!isConditionTrue(found.node, "Ready"))
      return {
        reason: "NodeNotReady",
        cause: `${bound}, which is not Ready: ${findCondition(found.node, "Ready")?.message ?? "it has no kubelet's status."}`,
        fix: `Fix that node, or delete the pod so that its controller makes another. See \`kubectl describe node ${quoteShell(name)}\`.`,
      };
  }
  const { reason = "", text } = findKubeletReport(pod, events) ?? {};
  return {
    reason: "HasNode",
    cause: text ? `${bound}. ${text}` : `${bound}.`,
    fix: KUBELET_FIXES.get(reason) ?? "If it does not run, `kubectl describe pod` says why.",
  };
}

function diagnoseMissingNode(name: string): Diagnosis {
  return {
    reason: "NodeNotFound",
    cause: `Its nodeName is ${name}, and there is no such node. No scheduler moves a pod that names its node, and Karpenter adds none for it.`,
    fix: "Create the pod without nodeName, and choose among nodes with a nodeSelector. If the node was deleted, Kubernetes soon removes the pod.",
  };
}

function findKubeletReport(pod: Pod, events: Event[]): { reason?: string; text: string } | undefined {
  const { status = {} } = pod;
  if (isFinished(pod))
    return {
      text: status.message ? `It has ended: ${toSentence(status.message)}` : `It has ended as ${status.phase}.`,
    };
  if (isDeleting(pod)) return { text: "It is being deleted." };
  const containers = [...(status.initContainerStatuses ?? []), ...(status.containerStatuses ?? [])];
  for (const { name, state } of containers) {
    const { reason, message } = state?.waiting ?? {};
    if (reason && !STARTING.includes(reason))
      return { reason, text: `The kubelet says of the container ${name}: ${reason}${message ? `: ${message}` : "."}` };
  }
  // These failures stay among the events after the pod has got past them.
  if (status.phase === "Running" || isConditionTrue(pod, "PodReadyToStartContainers")) return undefined;
  const event = events.find(({ reason = "" }) => START_FAILURES.includes(reason));
  if (!event) return undefined;
  return {
    reason: event.reason,
    text: `The ${getReporter(event) ?? "kubelet"} says: ${event.reason}: ${event.message}`,
  };
}
