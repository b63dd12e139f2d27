// How much of a pool's spare capacity is ready, what it costs, and why the rest is not ready.
import { listSpareTypes, type SpareProblem } from "@nodeyard/auto-nodes/pools";
import {
  type Deployment,
  findCondition,
  getAmount,
  type ReportedSpare,
  type ResourceList,
  type Spare,
  SPARE_PRIORITY_CLASS,
  sumCosts,
  toKey,
} from "@nodeyard/types";
import { limitText } from "../limit-text.ts";
import type { NotReadyReason } from "../not-ready-reason.ts";
import { getDeploymentRef } from "./placeholders.ts";
import type { Suspension } from "./suspension.ts";
import type { Supply } from "./waiting-pods.ts";

/** A machine whose node is Ready, and has placeholders. */
export interface SpareMachine {
  name: string;
  placeholders: number;
  /** It has no workload, so the pool would not need it otherwise. */
  isIdle: boolean;
  cost?: number;
  allocatable?: ResourceList;
}

export interface SpareFacts {
  machines: SpareMachine[];
  /** What each placeholder requests. */
  size: ResourceList;
  /** The pool's own. */
  supplies: Supply[];
  deployment?: Deployment;
  problem?: NotReadyReason | SpareProblem;
  suspension?: Suspension["reason"];
}

const SUSPENSIONS = {
  PodsWaiting: "It is given up for pods that wait for capacity. To have both, raise the pool's limits or add capacity.",
  NodeToReplace: "It is given up until the pool's nodes are replaced. To have both, allow one more machine.",
};

export function buildSpareReport(spare: Spare, facts: SpareFacts): ReportedSpare {
  const { machines } = facts;
  const placed = machines.reduce((sum, { placeholders }) => sum + placeholders, 0);
  return {
    ...spare,
    ready: Math.min(placed, spare.count),
    cost: sumCosts(machines.map((machine) => (machine.cost ?? 0) * computeShare(facts.size, machine))),
    machines: machines.flatMap(({ name, isIdle }) => (isIdle ? name : [])).sort(),
    ...(placed < spare.count && explainShortage(spare, facts)),
  };
}

/** On a node that is in use, the placeholders' share of the resource of which they take the most. */
function computeShare(resources: ResourceList, { isIdle, placeholders, allocatable = {} }: SpareMachine): number {
  if (isIdle) return 1;
  const shares = Object.keys(resources).map(
    (name) => (placeholders * Number(getAmount(resources, name))) / Number(getAmount(allocatable, name)) || 0,
  );
  return Math.round(100 * Math.min(1, Math.max(0, ...shares))) / 100;
}

function explainShortage(spare: Spare, { supplies, deployment, problem, suspension }: SpareFacts): NotReadyReason {
  if (problem) return problem;
  if (suspension) return { reason: suspension, message: SUSPENSIONS[suspension] };
  const failure = deployment && findCondition(deployment, "ReplicaFailure");
  if (failure?.status === "True") return describeRefusal(failure.message ?? "");
  const fitting = supplies.filter(({ type }) => listSpareTypes(spare, [type]).length > 0);
  if (fitting.some(({ hasStartingMachine }) => hasStartingMachine))
    return { reason: "Starting", message: "A machine is starting." };
  const launchable = fitting.find(({ capacity }) => capacity.count > 0);
  if (launchable) {
    const fix = `If that lasts, run \`nodeyard explain deployment/${toKey(getDeploymentRef(launchable.pool.name))}\`.`;
    return { reason: "Pending", message: `The rest waits for Karpenter. ${fix}` };
  }
  const limit = fitting.find(({ capacity }) => capacity.cause?.limit)?.capacity.cause?.limit;
  return limit
    ? { reason: "LimitReached", message: `The pool's limit on ${limit} leaves no capacity for the rest.` }
    : { reason: "NoCapacity", message: "No machine is available for the rest." };
}

/** `said` is the tenant's text. */
export function describeRefusal(said: string): NotReadyReason {
  return { reason: "PlaceholdersRefused", message: `The tenant refuses its placeholders: ${limitText(said, 300)}` };
}

export function describeForbidden(said: string): NotReadyReason {
  const fix = "If its kubeconfig is from an earlier release, run `nodeyard access` again.";
  return { reason: "Forbidden", message: `The shim may not write its placeholders. ${fix} ${limitText(said, 300)}` };
}

export const PRIORITY_CLASS_CONFLICT: NotReadyReason = {
  reason: "PriorityClassConflict",
  message: `The tenant has a PriorityClass ${SPARE_PRIORITY_CLASS} with other settings, which cannot be changed. Delete it there.`,
};
