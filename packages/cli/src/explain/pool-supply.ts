// Whether a pool whose nodes would suit a pod can get one.
import { findCondition, type ReportedType } from "@nodeyard/types";
import { diagnoseStatus, type Diagnosis, type Explanation, prependSteps } from "./diagnosis.ts";
import { diagnoseOutage } from "./objects/machine.ts";
import { isRefusedByKarpenter } from "./pod.ts";
import { type Demand, PoolCheck, type PoolCheckResult, type SuitableType } from "./pool-check.ts";
import { explainMachine, hasFailed, isFailing, listMachines } from "./pool-machines.ts";
import type { PoolState } from "./pool-state.ts";
import { explainUnavailableType } from "./unavailable-type.ts";

/** Karpenter looks every 10 s, and may be busy with other pods. */
const CLAIM_WITHIN_MS = 45_000;
/** The reasons that mean that the pool has as many machines as it may, whether or not they work. */
const FULL = ["LimitReached", "StaticPool", "NoCapacity", "QuotaExceeded"];

export function isOverdue({ pod, nowMs }: Demand): boolean {
  return nowMs - Date.parse(findCondition(pod, "PodScheduled")?.lastTransitionTime ?? "") > CLAIM_WITHIN_MS;
}

export function checkSupply(demand: Demand, state: PoolState, suitable: SuitableType[]): PoolCheckResult {
  const { shimOutage, providerOutage } = state;
  if (shimOutage) return { failed: PoolCheck.failure, diagnosis: diagnoseOutage(shimOutage) };

  const blocked = findBlock(state, suitable, demand.nowMs);
  const reason = blocked?.diagnosis?.reason;
  const isFull = reason !== undefined && (FULL.includes(reason) || isTypeFull(state, suitable[0]?.type));
  const { starting, working, leaving } = listMachines(state);
  // With its provider back, a pool that is full of working nodes would still be full.
  const isFullOfWorkingNodes = isFull && starting.length + leaving.length === 0 && working.length > 0;
  if (providerOutage && !isFullOfWorkingNodes && reason !== "NoProvider")
    return { failed: PoolCheck.failure, diagnosis: diagnoseOutage(providerOutage) };
  if (blocked && !isFull) return blocked;
  return checkStartingMachines(demand, state, isFull ? "full" : suitable) ?? blocked ?? { failed: PoolCheck.none };
}

function isTypeFull({ provider }: PoolState, type?: ReportedType): boolean {
  return provider?.status?.nodeTypes?.some(({ name, full }) => full && name === type?.name) ?? false;
}

/**
 * Karpenter's event that names a pod's NodeClaim is rate-limited, and is not repeated for that NodeClaim's replacement.
 * So a pod may wait for a machine without it: for one of a suitable type, or in a full pool for any.
 */
function checkStartingMachines(
  demand: Demand,
  state: PoolState,
  suitable: SuitableType[] | "full",
): PoolCheckResult | undefined {
  const isFull = suitable === "full";
  const { starting, working } = listMachines(state);
  const isSuitable = (name: string): boolean =>
    isFull || !state.report?.types || suitable.some(({ type }) => type.name === name);
  const relevant = starting.filter(({ claim }) => isFull || (!hasFailed(claim) && isSuitable(claim.spec.typeRef)));
  const failing = relevant.find((machine) => isFailing(machine, state, demand.nowMs));
  const isRefused = isRefusedByKarpenter(demand.events);
  const isAwaited = isFull ? working.length === 0 || !isRefused : !isRefused && isOverdue(demand);
  const machine = failing ?? (isAwaited ? relevant[0] : undefined);
  if (!machine) return undefined;
  const explanation = explainMachine(machine, state);
  const cause = `${explanation.cause}${isFull ? " The pool has no room for another machine meanwhile." : ""}`;
  return { failed: failing ? PoolCheck.failure : PoolCheck.starting, diagnosis: { ...explanation, cause } };
}

function findBlock(state: PoolState, suitable: SuitableType[], nowMs: number): PoolCheckResult | undefined {
  const { nodePool } = state;
  const { name } = nodePool.metadata;
  const unavailable = suitable.map((each) => withZoneBackoff(each, state, nowMs));
  const [cheapest] = unavailable.every(({ cause }) => cause) ? unavailable : [];
  const status = state.class?.status;
  // A static pool that lacks a machine is not ready, and its types say why.
  if (state.class && status?.phase !== "Available" && !(status?.reason === "NoCapacity" && cheapest))
    return { failed: PoolCheck.readiness, diagnosis: diagnoseNotReady(state) };
  if (nodePool.spec.replicas !== undefined && status?.reason !== "NoCapacity") {
    const cause = `The pool ${name} is static, and does not grow for a pod.`;
    const fix = "Raise its quantity, or add a dynamic pool.";
    return { failed: PoolCheck.readiness, diagnosis: { reason: "StaticPool", cause, fix } };
  }
  if (!cheapest) return undefined;
  const explanation = explainUnavailableType(cheapest, state, nowMs);
  if (explanation.reason !== "LimitReached") return { failed: PoolCheck.failure, diagnosis: explanation };
  return { failed: PoolCheck.capacity, diagnosis: withMachineCounts(explanation, state) };
}

/** A report gives a type a cause only if it is unavailable in every zone. The pod may have fewer to choose from. */
function withZoneBackoff({ type, zones }: SuitableType, { report }: PoolState, nowMs: number): ReportedType {
  const backoffs = report?.backoffs?.filter(
    (each) => (each.type ?? type.name) === type.name && Date.parse(each.until) > nowMs,
  );
  const reasons = zones.map((zone) => backoffs?.find((each) => (each.zone ?? zone) === zone)?.reason);
  return type.cause || !reasons.every(Boolean) ? type : { ...type, cause: reasons[0] };
}

function withMachineCounts(explanation: Explanation, state: PoolState): Explanation {
  const { starting, working, leaving } = listMachines(state);
  if (starting.length + leaving.length === 0) return explanation;
  const finding = `has machines that count against its limit: ${working.length} joined, ${starting.length} starting and ${leaving.length} being removed`;
  return prependSteps([{ kind: "pool", name: state.nodePool.metadata.name, finding }], explanation);
}

function diagnoseNotReady({ nodePool, class: machineClass, provider }: PoolState): Diagnosis {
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
