// Whether a new node of one pool would suit a pod, by Karpenter's rules.
import {
  canMatch,
  type Event,
  fits,
  getNodeSelectors,
  NodeLabel,
  type Pod,
  type PodSpec,
  type ReportedType,
  type Selector,
  sumPodRequests,
} from "@nodeyard/types";
import {
  describeLabelValues,
  describeResources,
  describeSelectors,
  describeUntoleratedTaint,
  type LabelConstraint,
} from "./constraints.ts";
import type { Diagnosis, Step } from "./diagnosis.ts";
import { getSpec } from "./pod.ts";
import { getLabelValues, listKnownValues, type PoolState } from "./pool-state.ts";
import { type DaemonSetPod, filterDaemonSets } from "./scheduling/daemon-sets.ts";
import { findPortConflict } from "./scheduling/host-ports.ts";
import { NodeCheck } from "./scheduling/node-check.ts";
import { describeRequest, describeShortfall, findShortfall, isDevice, type Shortfall } from "./scheduling/size.ts";

/** A pod that waits for a new node. */
export interface Demand {
  pod: Pod;
  /** Newest first. */
  events: Event[];
  constraints: LabelConstraint[];
  daemonSets: DaemonSetPod[];
  nowMs: number;
}

/** How far a pool gets, in the order of the checks. The first three are those of an existing node. */
export const PoolCheck = {
  labels: NodeCheck.labels,
  volumes: NodeCheck.volumes,
  affinity: NodeCheck.affinity,
  spread: 3,
  size: 4,
  taints: 5,
  /** The pod would fit an empty machine of a type, so it was more likely meant for this pool than for a tainted one. */
  overhead: 6,
  readiness: 7,
  capacity: 8,
  /** Something is broken, which matters more than a limit that was meant. */
  failure: 9,
  none: 10,
  /** A machine is on its way. */
  starting: 11,
} as const;

export interface PoolCheckResult {
  /** The first check that the pool fails. */
  failed: (typeof PoolCheck)[keyof typeof PoolCheck];
  /** Among pools that fail the same check, the highest is the closest. From 0 to 1. */
  closeness?: number;
  /** Absent if it fails none. */
  diagnosis?: Diagnosis & { steps?: Step[] };
}

/** A type that suits the pod, and the zones in which it does. */
export interface SuitableType {
  type: ReportedType;
  zones: string[];
}

/** A type, if the pool's are known, and the selectors of which its node must match one. */
interface Option {
  type?: ReportedType;
  selectors: Selector[];
}

const CONSTRAINT_CHECKS = {
  VolumeNodeConflict: PoolCheck.volumes,
  PodAffinity: PoolCheck.affinity,
  PodAntiAffinity: PoolCheck.spread,
  TopologySpread: PoolCheck.spread,
} as const;
/** Each constraint multiplies the selectors. Past this, one is checked alone and not together with later ones. */
const MAX_SELECTORS = 256;

/** The suitable types, cheapest first, or the check that leaves none. The list is empty if the pool's types are not known. */
export function findSuitableTypes(demand: Demand, state: PoolState): SuitableType[] | PoolCheckResult {
  const { nodePool } = state;
  const spec = getSpec(demand.pod);
  const matching = matchLabels(demand, state);
  if (!Array.isArray(matching)) return matching;

  const taint = describeUntoleratedTaint(spec, nodePool.spec.template.spec.taints);
  const requests = sumPodRequests(spec);
  const sized = matching.flatMap(({ type, selectors }) => {
    if (!type) return [];
    const daemonSets = filterDaemonSets(demand.daemonSets, nodePool, type);
    const shortfall = findShortfall(requests, type.allocatable, daemonSets);
    return { type, selectors, shortfall, conflict: findPortConflict(spec, daemonSets) };
  });
  const fitting = sized.filter(({ shortfall }) => !shortfall);
  if (fitting.length === 0 && sized.length > 0) return checkSize(spec, state, sized, !taint);
  if (taint) {
    const cause = `The pool ${nodePool.metadata.name} has the taint ${taint}, which the pod does not tolerate.`;
    const diagnosis = { reason: "NotTolerated", cause, fix: "Add that toleration to the pod." };
    return { failed: PoolCheck.taints, diagnosis };
  }
  const suitable = fitting.filter(({ conflict }) => !conflict);
  const conflict = fitting[0]?.conflict;
  if (suitable.length === 0 && conflict) {
    const cause = `It needs the host port ${conflict.port}, which the DaemonSet ${conflict.user} takes on every node of the pool ${nodePool.metadata.name}.`;
    const diagnosis = { reason: "HostPortInUse", cause, fix: "Give one of them another port, or use a Service." };
    return { failed: PoolCheck.overhead, diagnosis };
  }
  return suitable.map(({ type, selectors }) => {
    const isAllowed = (zone: string): boolean =>
      canMatch(selectors, (key) => (isZoneKey(key) ? [zone] : getLabelValues(key, nodePool, type)));
    return { type, zones: (type.labels[NodeLabel.zone] ?? []).filter(isAllowed) };
  });
}

/** None of the types is large enough. */
function checkSize(
  spec: PodSpec,
  state: PoolState,
  sized: { type: ReportedType; shortfall?: Shortfall }[],
  isTolerated: boolean,
): PoolCheckResult {
  const { nodePool, report, provider } = state;
  const [closest] = sized.toSorted((a, b) => (b.shortfall?.closeness ?? 0) - (a.shortfall?.closeness ?? 0));
  if (!closest?.shortfall) return { failed: PoolCheck.size };
  const { type, shortfall } = closest;
  const { resource, closeness, users } = shortfall;
  const reason = "NoTypeFits";
  const subject = `No node type of the pool ${nodePool.metadata.name}${sized.length === report?.types?.length ? "" : " that it can use"}`;
  if (isDevice(resource) && !sized.some((each) => resource in each.type.allocatable)) {
    const fix = "Check the resource's name, or add a type that has it.";
    return { failed: PoolCheck.size, diagnosis: { reason, cause: `${subject} has ${resource}.`, fix } };
  }
  const requests = sumPodRequests(spec);
  const size = provider?.status?.nodeTypes?.find(({ name }) => name === type.name)?.resources;
  const sum = `${describeShortfall(shortfall, "DaemonSets", size)}${describeRequest(spec, resource)}`;
  const cause = `${subject} is large enough for ${describeResources(requests)}. The closest is ${type.name}: ${sum}`;
  const fix = `Lower the pod's requests${users.length > 0 ? " or the DaemonSets'" : ""}, or add a larger type.`;
  const isNearMiss = isTolerated && fits(requests, { ...type.allocatable, ...size });
  return { failed: isNearMiss ? PoolCheck.overhead : PoolCheck.size, closeness, diagnosis: { reason, cause, fix } };
}

/** A type's property `zone` becomes both labels. */
function isZoneKey(key: string): boolean {
  return key === NodeLabel.zone || key === "zone";
}

function matchLabels({ pod, constraints }: Demand, state: PoolState): Option[] | PoolCheckResult {
  const { nodePool, report } = state;
  const { name } = nodePool.metadata;
  const narrow = (options: Option[], more: Selector[]): Option[] =>
    options.flatMap(({ type, selectors }) => {
      const left = selectors
        .flatMap((selector) => more.map((each) => [...selector, ...each]))
        .filter((selector) => canMatch([selector], (key) => getLabelValues(key, nodePool, type)));
      return left.length === 0 ? [] : { type, selectors: left.length > MAX_SELECTORS ? selectors : left };
    });
  const describeOffer = (selectors: Selector[]): string => {
    const offer = report?.types && describeLabelValues(selectors, (key) => listKnownValues(key, state));
    return offer ? ` Its new nodes have ${offer}.` : "";
  };

  const all = (report?.types ?? [undefined]).map((type): Option => ({ type, selectors: [[]] }));
  const own = getNodeSelectors(getSpec(pod));
  let options = narrow(all, own);
  if (options.length === 0) {
    const requirements = own.flat();
    const met = requirements.filter((requirement) => narrow(all, [[requirement]]).length > 0);
    const cause = `No node of the pool ${name} can have ${describeSelectors(own)}.${describeOffer(own)}`;
    const fix = "Change the pod's nodeSelector or node affinity, or the pool's nodeLabels or types.";
    const closeness = met.length / (requirements.length || 1);
    return { failed: PoolCheck.labels, closeness, diagnosis: { reason: "NoPoolMatches", cause, fix } };
  }
  for (const { reason, selectors, rule, fix } of constraints) {
    options = narrow(options, selectors);
    if (options.length > 0) continue;
    const together = narrow(all, selectors).length > 0 ? " together with the pod's other constraints" : "";
    const limit = ` No new node of the pool ${name} can meet that${together}.${describeOffer(selectors)}`;
    return {
      failed: CONSTRAINT_CHECKS[reason],
      diagnosis: { reason, cause: `${rule}${selectors.length > 0 ? limit : ""}`, fix },
    };
  }
  return options;
}
