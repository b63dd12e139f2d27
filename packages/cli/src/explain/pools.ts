// Why Karpenter has claimed no machine for a pod.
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
  type ResourceList,
  satisfies,
  sumPodRequests,
} from "@nodeyard/types";
import { canMatch, describeSelectors, findUntoleratedTaint } from "./constraints.ts";
import { diagnoseStatus, type Diagnosis, type Step } from "./trace.ts";

export interface PoolState {
  nodePool: NodePool;
  machineClass?: MachineClass;
  report?: PoolReport;
  provider?: NodeProvider;
}

export interface PoolCheckResult {
  /** How many checks the pool has passed. The user most likely meant the pool that got furthest. */
  passed: number;
  /** Absent if nothing is known to be in the way. */
  verdict?: Diagnosis;
  steps?: Step[];
}

export function describeResources(resources: ResourceList): string {
  return (
    Object.entries(resources)
      .filter(([name]) => name !== "pods")
      .map(([name, amount]) => `${name}=${amount}`)
      .join(", ") || "nothing"
  );
}

export function checkPool(spec: PodSpec, facts: PoolState): PoolCheckResult {
  const { nodePool, machineClass, report } = facts;
  const { name } = nodePool.metadata;
  const types = report?.types;
  const matching = types?.filter((type) => canMatch(spec, (key) => getLabelValues(key, nodePool, type)));
  if (matching ? matching.length === 0 : !canMatch(spec, (key) => getLabelValues(key, nodePool))) {
    const mend = "Change the pod's selector, or the pool's nodeLabels or types.";
    return {
      passed: 0,
      verdict: {
        reason: "NoPoolMatches",
        cause: `No node of the pool ${name} can have ${describeSelectors(spec)}.`,
        mend,
      },
    };
  }
  const requests = sumPodRequests(spec);
  const fitting = matching?.filter(({ allocatable }) => fits(requests, allocatable));
  if (fitting?.length === 0) {
    const cause = `No node type of the pool ${name} has room for ${describeResources(requests)}.`;
    return {
      passed: 1,
      verdict: {
        reason: "NoTypeFits",
        cause,
        mend: "Ask for less, or add a larger type. Pods get less than a type's whole size.",
      },
    };
  }
  const taint = findUntoleratedTaint(spec, nodePool.spec.template.spec.taints);
  if (taint) {
    const cause = `The pool ${name} has the taint ${taint}, which the pod does not tolerate.`;
    return { passed: 2, verdict: { reason: "NotTolerated", cause, mend: "Add that toleration to the pod." } };
  }
  if (machineClass?.status?.phase !== "Available") return { passed: 3, verdict: diagnoseNotReady(facts) };
  if (nodePool.spec.replicas !== undefined) {
    const cause = `The pool ${name} is static, and does not grow for a pod.`;
    return { passed: 3, verdict: { reason: "StaticPool", cause, mend: "Raise its quantity, or add a dynamic pool." } };
  }
  const [cheapest] = fitting ?? [];
  return cheapest && fitting?.every(({ cause }) => cause)
    ? { passed: 4, ...diagnoseUnavailableType(cheapest, facts) }
    : { passed: 5 };
}

function getLabelValues(
  key: string,
  { metadata, spec }: NodePool,
  type?: ReportedType,
): (string | undefined)[] | "any" {
  const fixed = key === NODE_POOL_LABEL ? metadata.name : spec.template.metadata?.labels?.[key];
  if (fixed !== undefined) return [fixed];
  if (!type || key === CAPACITY_TYPE_LABEL) return "any";
  const values: (string | undefined)[] =
    key === NodeLabel.instanceType ? [type.name] : (type.labels[key] ?? [undefined]);
  // A tenant's own NodePool can narrow them.
  const narrowing = spec.template.spec.requirements.filter((requirement) => requirement.key === key);
  return values.filter((value) => narrowing.every((requirement) => satisfies(requirement, value)));
}

function diagnoseNotReady({ nodePool, machineClass, provider }: PoolState): Diagnosis {
  const status = machineClass?.status;
  if (status?.reason === "NoCatalogue" && provider) {
    const unseen = { reason: "NoProvider", message: `No provider serves the NodeProvider ${provider.metadata.name}.` };
    return diagnoseStatus(
      provider.status ?? unseen,
      "Install the chart for its kind of machine, or see that provider's log.",
    );
  }
  const unseen = { reason: "NoShim", message: `No shim has looked at the pool ${nodePool.metadata.name}.` };
  return diagnoseStatus(status ?? unseen, "Check that karpenter-shim runs, and see its log.");
}

const RETRY_NOTE = "It is tried again within 10 minutes.";
const BACKOFF_FIXES: Record<string, string> = {
  JoinTimeout: "Check that machines reach the tenant's API server, and see cloud-init's output on the next one.",
  InitTimeout: "Check the tenant's CNI, and the device plugin if the type has devices.",
  QuotaExceeded: "Raise the ResourceQuota in the namespace of the claims, or in that of the VMs.",
};

/** What the shim finds wrong with a type that its provider offers. */
const SIZE_FIXES: Record<string, string> = {
  NegativeResources: "Fix the type's resources in its NodeProvider.",
  InvalidKubeReserved: "Its overhead.kubeReserved may hold only cpu, memory, ephemeral-storage and pid, none negative.",
  NothingAllocatable: "Make the type larger, or the kubelet's reservations smaller.",
};

function diagnoseUnavailableType(
  { name, cause = "", limit }: ReportedType,
  { nodePool, provider }: PoolState,
): Omit<PoolCheckResult, "passed"> {
  const steps = [{ kind: "type", name, finding: `is the cheapest that fits, and cannot be had: ${cause}` }];
  // A report of version 0.1 has no `limit`. Its cause is a sentence for a limit, and one word for all else.
  if (limit !== undefined || cause.includes(" ")) {
    const mend = "Raise the pool's limits in the shim's values, or free one of its nodes.";
    return {
      steps,
      verdict: { reason: "LimitReached", cause: `The pool ${nodePool.metadata.name} cannot grow: ${cause}.`, mend },
    };
  }
  const fix = SIZE_FIXES[cause];
  if (fix)
    return { steps, verdict: { reason: cause, cause: `No node of the type ${name} could run a pod.`, mend: fix } };
  const published = provider?.status?.nodeTypes?.find((type) => type.name === name);
  if (published?.available === 0)
    return { steps, verdict: diagnoseStatus(published, "Make room for it, or add another type.") };
  const mend = BACKOFF_FIXES[cause] ?? "See the events of the MachineClaims on the host.";
  return {
    steps,
    verdict: {
      reason: cause,
      cause: `The last machine of the type ${name} failed with ${cause}, so the type rests.`,
      mend: `${mend} ${RETRY_NOTE}`,
    },
  };
}
