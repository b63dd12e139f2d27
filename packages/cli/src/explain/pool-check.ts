// Whether one pool could give a pod a node.
import {
  CAPACITY_TYPE_LABEL,
  fits,
  type MachineClass,
  NODE_POOL_LABEL,
  NodeLabel,
  type NodePool,
  type NodeProvider,
  type PodSpec,
  type PoolReport,
  type ReportedType,
  satisfies,
  sumPodRequests,
} from "@nodeyard/types";
import {
  canMatch,
  describeResources,
  describeSelectors,
  describeUntoleratedTaint,
  type LabelValues,
} from "./constraints.ts";
import { diagnoseStatus, type Diagnosis, type Step } from "./diagnosis.ts";
import { explainUnavailableType } from "./unavailable-type.ts";

export interface PoolState {
  nodePool: NodePool;
  machineClass?: MachineClass;
  report?: PoolReport;
  provider?: NodeProvider;
}

/** The checks, in the order in which they run. */
export const PoolCheck = { labels: 0, size: 1, taints: 2, readiness: 3, capacity: 4, none: 5 } as const;

export interface PoolCheckResult {
  /** The first check that the pool fails. */
  failed: (typeof PoolCheck)[keyof typeof PoolCheck];
  /** Absent if it fails none. */
  diagnosis?: Diagnosis & { steps?: Step[] };
}

export function checkPool(spec: PodSpec, state: PoolState): PoolCheckResult {
  const { nodePool, machineClass, report, provider } = state;
  const { name } = nodePool.metadata;
  const matching = report?.types?.filter((type) => canMatch(spec, (key) => getLabelValues(key, nodePool, type)));
  if (matching ? matching.length === 0 : !canMatch(spec, (key) => getLabelValues(key, nodePool))) {
    const cause = `No node of the pool ${name} can have ${describeSelectors(spec)}.`;
    const fix = "Change the pod's selector, or the pool's nodeLabels or types.";
    return { failed: PoolCheck.labels, diagnosis: { reason: "NoPoolMatches", cause, fix } };
  }
  const requests = sumPodRequests(spec);
  const fitting = matching?.filter(({ allocatable }) => fits(requests, allocatable));
  if (fitting?.length === 0) {
    const cause = `No node type of the pool ${name} is large enough for ${describeResources(requests)}.`;
    const fix = "Lower the pod's requests, or add a larger type. A node's allocatable is less than its type's size.";
    return { failed: PoolCheck.size, diagnosis: { reason: "NoTypeFits", cause, fix } };
  }
  const taint = describeUntoleratedTaint(spec, nodePool.spec.template.spec.taints);
  if (taint) {
    const cause = `The pool ${name} has the taint ${taint}, which the pod does not tolerate.`;
    const fix = "Add that toleration to the pod.";
    return { failed: PoolCheck.taints, diagnosis: { reason: "NotTolerated", cause, fix } };
  }
  if (machineClass?.status?.phase !== "Available")
    return { failed: PoolCheck.readiness, diagnosis: diagnoseNotReady(state) };
  if (nodePool.spec.replicas !== undefined) {
    const cause = `The pool ${name} is static, and does not grow for a pod.`;
    const fix = "Raise its quantity, or add a dynamic pool.";
    return { failed: PoolCheck.readiness, diagnosis: { reason: "StaticPool", cause, fix } };
  }
  const [cheapest] = fitting ?? [];
  return cheapest && fitting?.every(({ cause }) => cause)
    ? { failed: PoolCheck.capacity, diagnosis: explainUnavailableType(cheapest, name, provider) }
    : { failed: PoolCheck.none };
}

function getLabelValues(key: string, { metadata, spec }: NodePool, type?: ReportedType): LabelValues {
  const fixed = key === NODE_POOL_LABEL ? metadata.name : spec.template.metadata?.labels?.[key];
  if (fixed !== undefined) return [fixed];
  if (!type || key === CAPACITY_TYPE_LABEL) return "any";
  const values: (string | undefined)[] =
    key === NodeLabel.instanceType ? [type.name] : (type.labels[key] ?? [undefined]);
  // A tenant's own NodePool can narrow them.
  const requirements = spec.template.spec.requirements.filter((requirement) => requirement.key === key);
  return values.filter((value) => requirements.every((requirement) => satisfies(requirement, value)));
}

function diagnoseNotReady({ nodePool, machineClass, provider }: PoolState): Diagnosis {
  const status = machineClass?.status;
  if (!status)
    return {
      reason: "NoShim",
      cause: `No shim has reconciled the pool ${nodePool.metadata.name}.`,
      fix: "Check that karpenter-shim runs, and see its log.",
    };
  if (status.reason !== "NoCatalogue" || !provider)
    return diagnoseStatus(status, "Fix what the pool reports. karpenter-shim's log has the details.");
  // The shim tells a tenant only that there are no node types. The host's NodeProvider says why.
  if (provider.status)
    return diagnoseStatus(provider.status, "Fix what the NodeProvider reports. Its provider's log has the details.");
  return {
    reason: "NoProvider",
    cause: `No provider serves the NodeProvider ${provider.metadata.name}.`,
    fix: "Install the chart for its kind of machine, or see that provider's log.",
  };
}
