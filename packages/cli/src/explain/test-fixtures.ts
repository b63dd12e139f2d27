import type { Event, Labels, Node, Pod, PodSpec } from "@nodeyard/types";
import type { Demand } from "./pool-check.ts";
import type { PoolState } from "./pool-state.ts";

export const NOW = Date.parse("2026-01-01T12:00:00Z");
export const secondsAgo = (seconds: number): string => new Date(NOW - seconds * 1000).toISOString();

export function buildContainer(requests: Record<string, string>, rest: object = {}): PodSpec["containers"][number] {
  return { name: "c", resources: { requests }, ...rest };
}

/** It is in the namespace shop. */
export function buildPod(spec: Partial<PodSpec> = {}, metadata: object = {}, status: Pod["status"] = {}): Pod {
  const named = { namespace: "shop", name: "web", ...metadata };
  return { metadata: { uid: named.name, ...named }, spec: { containers: [], ...spec }, status };
}

export function buildUnschedulable(message = "0/1 nodes are available.", age = 0): Pod["status"] {
  const lastTransitionTime = secondsAgo(age);
  return {
    conditions: [{ type: "PodScheduled", status: "False", reason: "Unschedulable", message, lastTransitionTime }],
  };
}

/** It has 4 CPUs. */
export function buildNode(name: string, labels: Labels = {}, spec: Node["spec"] = {}, ready = "True"): Node {
  const status = { allocatable: { cpu: "4", pods: "3" }, conditions: [{ type: "Ready", status: ready }] };
  return { metadata: { name, labels }, spec, status };
}

export function buildEvent(reason: string, message: string, component?: string): Event {
  return { metadata: { name: "event" }, involvedObject: {}, reason, message, source: { component } };
}

export const SMALL = {
  name: "small",
  allocatable: { cpu: "2", pods: "110" },
  labels: { "topology.kubernetes.io/zone": ["x", "y"] },
};
export const LARGE = {
  name: "large",
  allocatable: { cpu: "8", pods: "110" },
  labels: { "topology.kubernetes.io/zone": ["z"] },
};

/** `template`, `replicas` and `name` go into its NodePool, and `reported` into its report. */
export function buildPool({
  name = "a",
  template = {},
  replicas,
  reported,
  ...rest
}: Record<string, unknown> = {}): PoolState {
  const spec = { requirements: [], nodeClassRef: { name }, ...(template as object) };
  return {
    nodePool: { metadata: { name }, spec: { replicas, template: { metadata: { labels: { team: name } }, spec } } },
    class: { status: { phase: "Available" } },
    report: {
      tenant: "t",
      name,
      claimNamespace: "ns",
      limits: { nodes: 1 },
      types: [SMALL, LARGE],
      ...(reported as object),
    },
    nodeClaims: [],
    claims: [],
    quotas: [],
    ...rest,
  } as unknown as PoolState;
}

export function buildDemand(cpu = "1", spec: Partial<PodSpec> = {}, rest: Partial<Demand> = {}): Demand {
  const pod = buildPod({ containers: [buildContainer({ cpu })], ...spec }, {}, buildUnschedulable());
  return { pod, events: [], constraints: [], daemonSets: [], nowMs: NOW, ...rest };
}
