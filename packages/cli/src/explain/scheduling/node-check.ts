// Why none of the existing nodes takes a pod, by the scheduler's filters. The first that leaves no node gives the cause.
import {
  fits,
  getNodeSelectors,
  groupBy,
  type Namespace,
  type Node,
  type Pod,
  sumPodRequests,
  toKey,
} from "@nodeyard/types";
import {
  describeLabelValues,
  describeResources,
  describeSelectors,
  describeUntoleratedTaint,
  formatList,
  getNodeLabel,
  type LabelConstraint,
  matchesNode,
} from "../constraints.ts";
import type { Diagnosis, Explanation, Step } from "../diagnosis.ts";
import { getSpec, quoteScheduler } from "../pod.ts";
import { findPortConflict } from "./host-ports.ts";
import { findOutOfService, isLost, isStateTaint } from "./node-state.ts";
import { omitPreemptedPlaceholders } from "../spare.ts";
import { locatePods } from "./peers.ts";
import { buildReverseAntiAffinity } from "./pod-affinity.ts";
import { describeRequest, describeShortfall, findShortfall, isDevice, type Occupant } from "./size.ts";

/**
 * The checks, in the order in which they run: where the pod must go, whether it fits there, and last whether that node
 * is in service. So a cordon is the cause only if lifting it would help.
 */
export const NodeCheck = {
  labels: 0,
  volumes: 1,
  affinity: 2,
  taints: 3,
  size: 4,
  ports: 5,
  spread: 6,
  readiness: 7,
  none: 8,
} as const;
type Check = (typeof NodeCheck)[keyof typeof NodeCheck];

export interface NodeCheckInput {
  pod: Pod;
  nodes: Node[];
  constraints: LabelConstraint[];
  namespaces: Namespace[];
  /** The unfinished pods on the nodes that `listCandidateNodes` gives. A node whose pods are missing counts as empty. */
  pods: Pod[];
}

export interface NodeCheckResult {
  failed: Check;
  /** Absent if a node passes every check. */
  explanation?: Explanation;
}

interface Filter {
  check: Check;
  passes: (node: Node) => boolean;
  /** For the nodes that it has ruled out, of which there is at least one. */
  diagnose: (nodes: Node[]) => Diagnosis | undefined;
}

const CONSTRAINT_CHECKS = {
  VolumeNodeConflict: NodeCheck.volumes,
  PodAffinity: NodeCheck.affinity,
  PodAntiAffinity: NodeCheck.spread,
  TopologySpread: NodeCheck.spread,
} as const;

/** The nodes whose pods decide whether this one fits. */
export function listCandidateNodes(input: Omit<NodeCheckInput, "pods">): Node[] {
  const filters = buildFilters({ ...input, pods: [] }).filter(({ check }) => check < NodeCheck.size);
  const requests = sumPodRequests(getSpec(input.pod));
  return input.nodes.filter(
    (node) => filters.every(({ passes }) => passes(node)) && fits(requests, node.status?.allocatable ?? {}),
  );
}

export function checkNodes(input: NodeCheckInput): NodeCheckResult {
  if (input.nodes.length === 0) {
    const diagnosis = { reason: "NoNodeMatches", cause: "The cluster has no nodes.", fix: "Add a node." };
    return { failed: NodeCheck.labels, explanation: { steps: [], ...diagnosis } };
  }
  const steps: Step[] = [];
  let left = input.nodes;
  for (const { check, passes, diagnose } of buildFilters(input)) {
    const results = groupBy(left, passes);
    const out = results.get(false);
    left = results.get(true) ?? [];
    const diagnosis = out && diagnose(out);
    if (!diagnosis) continue;
    if (left.length === 0)
      return { failed: check, explanation: { steps, ...withSchedulerQuote(diagnosis, input.pod) } };
    // Most nodes lack a pod's labels, and that is no news.
    if (check === NodeCheck.labels) continue;
    const finding = `${out.length > 1 ? "are" : "is"} ruled out: ${diagnosis.reason}. ${diagnosis.cause}`;
    steps.push({ kind: out.length > 1 ? "nodes" : "node", name: listNames(out), finding });
  }
  return { failed: NodeCheck.none };
}

function withSchedulerQuote(diagnosis: Diagnosis, pod: Pod): Diagnosis {
  return { ...diagnosis, cause: `${diagnosis.cause} ${quoteScheduler(pod)}` };
}

function buildFilters(input: NodeCheckInput): Filter[] {
  const { pod, nodes, constraints, namespaces } = input;
  const located = locatePods(omitPreemptedPlaceholders(pod, input.pods), nodes).filter(
    (each) => !isLost(each.pod, each.node),
  );
  const byNode = groupBy(located, ({ node }) => node);
  const listOccupants = (node: Node): Occupant[] =>
    byNode.get(node)?.map((each) => ({ name: toKey(each.pod.metadata), spec: getSpec(each.pod) })) ?? [];
  const reverse = buildReverseAntiAffinity(pod, { pods: located.map((each) => each.pod), nodes, namespaces });
  const filters: Filter[] = [
    buildLabelFilter(pod),
    buildTaintFilter(pod),
    buildSizeFilter(pod, listOccupants),
    buildPortFilter(pod, listOccupants),
    ...[...constraints, ...reverse].map(buildConstraintFilter),
    {
      check: NodeCheck.readiness,
      passes: (node) => !findOutOfService(pod, node),
      diagnose: ([node]) => node && findOutOfService(pod, node),
    },
  ];
  return filters.sort((a, b) => a.check - b.check);
}

function buildLabelFilter(pod: Pod): Filter {
  const selectors = getNodeSelectors(getSpec(pod));
  return {
    check: NodeCheck.labels,
    passes: (node) => matchesNode(selectors, node),
    diagnose: (nodes) => ({
      reason: "NoNodeMatches",
      cause: `No node has ${describeSelectors(selectors)}.${describeOffer(selectors, nodes)}`,
      fix: "Change the pod's nodeSelector or node affinity, or give a node those labels.",
    }),
  };
}

function buildConstraintFilter({ reason, selectors, rule, fix }: LabelConstraint): Filter {
  return {
    check: CONSTRAINT_CHECKS[reason],
    passes: (node) => matchesNode(selectors, node),
    diagnose: (nodes) => ({
      reason,
      cause:
        selectors.length > 0
          ? `${rule} That rules out the node${nodes.length > 1 ? "s" : ""} ${listNames(nodes)}.`
          : rule,
      fix,
    }),
  };
}

function buildTaintFilter(pod: Pod): Filter {
  const findTaint = (node: Node): string | undefined =>
    describeUntoleratedTaint(
      getSpec(pod),
      node.spec?.taints?.filter((taint) => !isStateTaint(taint)),
    );
  return {
    check: NodeCheck.taints,
    passes: (node) => !findTaint(node),
    diagnose: (nodes) => {
      const taints = [...groupBy(nodes, findTaint)].map(([taint, tainted]) => `${taint} on ${listNames(tainted)}`);
      const cause = `The pod does not tolerate the taint ${formatList(taints)}.`;
      return { reason: "NotTolerated", cause, fix: "Add that toleration to the pod, or remove the taint." };
    },
  };
}

function buildSizeFilter(pod: Pod, listOccupants: (node: Node) => Occupant[]): Filter {
  const spec = getSpec(pod);
  const requests = sumPodRequests(spec);
  const measure = (node: Node): ReturnType<typeof findShortfall> =>
    findShortfall(requests, node.status?.allocatable ?? {}, listOccupants(node));
  return {
    check: NodeCheck.size,
    passes: (node) => !measure(node),
    diagnose: (nodes) => {
      const measured = nodes.flatMap((node) => [measure(node) ?? []].flat().map((shortfall) => ({ node, shortfall })));
      const [closest] = measured.sort((a, b) => b.shortfall.closeness - a.shortfall.closeness);
      if (!closest) return undefined;
      const { node, shortfall } = closest;
      const { resource } = shortfall;
      if (isDevice(resource) && !nodes.some(({ status }) => fits({ [resource]: 1 }, status?.allocatable ?? {})))
        return {
          reason: "Unschedulable",
          cause: `It needs ${resource}, which ${listNames(nodes)} ${nodes.length > 1 ? "do" : "does"} not have.`,
          fix: "Check the resource's name, and that its device plugin runs on a node that has the device.",
        };
      const sum = describeShortfall(shortfall, "other pods", node.status?.capacity);
      return {
        reason: "Unschedulable",
        cause: `There is no room for ${describeResources(requests)}. The closest node is ${node.metadata.name}: ${sum}${describeRequest(spec, resource)}`,
        fix: "Lower the pod's requests, free a node, or add one.",
      };
    },
  };
}

function buildPortFilter(pod: Pod, listOccupants: (node: Node) => Occupant[]): Filter {
  const findConflict = (node: Node): ReturnType<typeof findPortConflict> =>
    findPortConflict(getSpec(pod), listOccupants(node));
  return {
    check: NodeCheck.ports,
    passes: (node) => !findConflict(node),
    diagnose: (nodes) => {
      const uses = nodes.map(
        (node) => `${findConflict(node)?.user} has ${findConflict(node)?.port} on ${node.metadata.name}`,
      );
      const fix = "Use another port or a Service, or add a node.";
      return { reason: "HostPortInUse", cause: `Its host port is taken: ${formatList(uses)}.`, fix };
    },
  };
}

function describeOffer(selectors: LabelConstraint["selectors"], nodes: Node[]): string {
  const offer = describeLabelValues(selectors, (key) => nodes.map((node) => getNodeLabel(node, key)));
  return offer ? ` The nodes have ${offer}.` : "";
}

function listNames(nodes: Node[]): string {
  return formatList(
    nodes.map(({ metadata }) => metadata.name),
    3,
  );
}
