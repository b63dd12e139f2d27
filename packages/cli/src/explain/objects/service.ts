// Why a Service has no address, or nothing behind it.
import {
  BACK_END_ANNOTATION,
  type EndpointSlice,
  type Event,
  findCondition,
  formatSelector,
  isConditionTrue,
  type Pod,
  type Service,
  toKey,
  toSelector,
} from "@nodeyard/types";
import type { Diagnosis, Step } from "../diagnosis.ts";

/** These leave a Service its address. */
const HARMLESS_WARNINGS = ["NoReadyPod", "UnsupportedSetting"];
const MAX_OTHER_WARNINGS = 3;
const RECOVERIES = ["EnsuredLoadBalancer", "UpdatedLoadBalancer"];

export interface BalancerController {
  /** The cloud-controller that has taken on the Service's class. */
  owner?: string;
  /** Absent if its Lease cannot be read. */
  isLeading?: boolean;
}

export function listAddresses({ status }: Service): string[] {
  return (status?.loadBalancer?.ingress ?? []).flatMap(({ ip, hostname }) => ip ?? hostname ?? []);
}

export function isPending(service: Service): boolean {
  return service.spec?.type === "LoadBalancer" && listAddresses(service).length === 0;
}

export function buildServiceStep(service: Service): Step {
  const address = isPending(service)
    ? " with no address"
    : listAddresses(service)
        .map((each) => ` at ${each}`)
        .join();
  return { kind: "Service", name: toKey(service.metadata), finding: `is of the type ${service.spec?.type}${address}` };
}

/** `events` are the Service's, newest first. */
export function diagnosePending(
  service: Service,
  events: Event[],
  { owner, isLeading }: BalancerController,
): Diagnosis {
  // A dead controller's last warning may have been fixed since.
  if (isLeading === false)
    return {
      reason: "ControllerNotResponding",
      cause: `The cloud-controller "${owner}" serves this cluster, and none of its replicas holds its Lease.`,
      fix: "Check that its pods run and are Ready, and see their log.",
    };
  const [warning, ...others] = listWarnings(events);
  if (warning) {
    const more = others.slice(0, MAX_OTHER_WARNINGS).map(({ message }) => `\nIt has also said: ${message}`);
    const cause = `${warning.source?.component ?? warning.reportingComponent} says: ${warning.message}${more.join("")}`;
    return { reason: warning.reason ?? "Unknown", cause, fix: "Fix that. `kubectl describe service` has the times." };
  }
  if (owner) {
    const state = service.metadata.annotations?.[BACK_END_ANNOTATION] ? "has reported no cause" : "has not seen it yet";
    const cause = `The cause is not known: the cloud-controller "${owner}" ${state}.`;
    return { reason: "Unknown", cause, fix: "Ask again in a moment. If this lasts, see its log." };
  }
  const name = service.spec?.loadBalancerClass;
  return {
    reason: "NoLoadBalancer",
    cause: `No cloud-controller serves ${name ? `the loadBalancerClass ${name}` : "Services without a loadBalancerClass"} in this cluster, and no other controller has reported a problem.`,
    fix: `Install the chart cloud-controller${name ? ` with loadBalancer.class: ${name}` : ""}, or check the load balancer that should serve it.`,
  };
}

/** Those since it last got an address. One may have been fixed, and nothing withdraws an event. */
function listWarnings(events: Event[]): Event[] {
  const recovery = events.findIndex(({ reason = "" }) => RECOVERIES.includes(reason));
  return events
    .slice(0, recovery < 0 ? undefined : recovery)
    .filter(({ type, reason = "" }) => type === "Warning" && !HARMLESS_WARNINGS.includes(reason));
}

/** `pods` are those that it selects. Undefined if they all wait for a node, so that the cause is theirs. */
export function diagnoseEndpoints(service: Service, slices: EndpointSlice[], pods: Pod[]): Diagnosis | undefined {
  const { type, externalName, selector, ports = [] } = service.spec ?? {};
  if (type === "ExternalName")
    return {
      reason: "Served",
      cause: `It is a DNS alias of ${externalName}.`,
      fix: "Nothing is wrong in the cluster.",
    };
  const serving = slices.filter(({ endpoints }) => endpoints?.some(({ conditions }) => conditions?.ready !== false));
  if (serving.length === 0) return selector ? diagnosePods(selector, pods) : NO_ENDPOINTS;
  const unserved = ports.find(
    ({ name = "" }) => !serving.some((slice) => slice.ports?.some((port) => (port.name ?? "") === name)),
  );
  if (unserved)
    return {
      reason: "PortNotFound",
      cause: `None of its ready endpoints has the port ${String(unserved.targetPort)}, to which it sends the port ${unserved.port}.`,
      fix: "Give a container's port that name, or change the Service's targetPort.",
    };
  const fix = "If clients still fail, check the application, NetworkPolicies and firewalls.";
  return { reason: "Served", cause: "It has ready endpoints for all its ports.", fix };
}

const NO_ENDPOINTS: Diagnosis = {
  reason: "NoEndpoints",
  cause: "It has no selector, and no EndpointSlice with a ready endpoint.",
  fix: "Add a selector, or create an EndpointSlice for it.",
};

function diagnosePods(selector: Record<string, string>, pods: Pod[]): Diagnosis | undefined {
  if (pods.length === 0)
    return {
      reason: "NoPodSelected",
      cause: `No pod of its namespace has the labels ${formatSelector(toSelector(selector))}.`,
      fix: "Change its selector, or start those pods. `nodeyard explain deployment/NAME` says why one has none.",
    };
  const bound = pods.filter(({ spec }) => spec?.nodeName);
  const unready = bound.find((pod) => !isConditionTrue(pod, "Ready"));
  if (unready) {
    const message = findCondition(unready, "Ready")?.message ?? "its kubelet has not reported on it";
    const cause = `None of its endpoints is ready. The pod ${toKey(unready.metadata)} is not Ready: ${message}`;
    return { reason: "NoReadyPod", cause, fix: "See that pod's events, log and readiness probe." };
  }
  if (bound.length === 0) return undefined;
  const fix = "Ask again in a moment. If this lasts, check kube-controller-manager.";
  return { reason: "NoEndpoints", cause: "It selects a Ready pod, and has no endpoint for it.", fix };
}
