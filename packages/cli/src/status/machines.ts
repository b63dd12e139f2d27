import {
  ClaimAnnotation,
  computeStage,
  describeDrainBlocker,
  type DrainBlocker,
  EVACUATING,
  getDrainBlockers,
  getNodeStage,
  isConditionTrue,
  isDeleting,
  type JoinFailure,
  type MachineClaim,
  type MachineStage,
} from "@nodeyard/types";
import { findPoolOutage, findProviderOutage, findShimOutage, type HostState, type Outage } from "../outages.ts";
import type { Shim } from "../pool-reports.ts";
import { findClaimCost } from "./pools.ts";
import { applyOutage, type StatusRow, summarizeStatus } from "./rows.ts";

export interface MachineRow extends StatusRow {
  namespace?: string;
  tenant: string;
  pool: string;
  provider: string;
  type: string;
  created?: string;
  /** Absent if it is not known. */
  cost?: number;
  stage: MachineStage | "Unknown";
  stageSince?: string;
  /** With the stage Unknown: the one that was last reported. */
  lastStage?: MachineStage;
  joinFailure?: JoinFailure;
  keepUntil?: string;
  drainBlockers?: DrainBlocker[];
  /** Its host is being drained, and waits for it. */
  holdsHostDrain?: boolean;
}

export interface MachineContext extends HostState {
  shims: Shim[];
}

/** The stages that only the provider can end. */
const PROVIDER_STAGES: MachineStage[] = ["Building", "Deleting"];
/** A shim with one of these still watches the nodes. */
const WATCHING = ["KarpenterCrashing", "KarpenterNotStarted", "ProviderNotResponding"];

export function buildMachineRow(claim: MachineClaim, host: MachineContext): MachineRow {
  const { tenant, pool, providerRef, typeRef: type } = claim.spec;
  const { namespace, creationTimestamp: created, annotations = {} } = claim.metadata;
  const { stage, stageSince } = computeStage(claim, host.nowMs);
  const provider = host.providers.find(({ metadata }) => metadata.name === providerRef);
  const providerOutage = provider && findProviderOutage(provider, host.nowMs);
  const nodeOutage = stage === "Failed" || stage === "Deleting" ? undefined : findNodeOutage(claim, host);
  const blockers = stage === "Draining" && !nodeOutage ? getDrainBlockers(claim) : [];
  const row: MachineRow = {
    ...{ namespace, tenant, pool, provider: providerRef, type, created, stage },
    ...describeMachine(claim, stage, blockers),
    // A start that nothing has recorded would be now at every look.
    stageSince: computeStage(claim, host.nowMs + 1000).stageSince === stageSince ? stageSince : undefined,
    cost: findClaimCost(claim, host.providers),
    joinFailure: claim.status?.joinFailure,
    keepUntil: stage === "Failed" ? annotations[ClaimAnnotation.keepUntil] : undefined,
    drainBlockers: blockers.length > 0 ? blockers : undefined,
    holdsHostDrain: isConditionTrue(claim, EVACUATING) || undefined,
  };
  const staleBy = nodeOutage ?? (PROVIDER_STAGES.includes(stage) ? providerOutage : undefined);
  if (staleBy) return { ...applyOutage(row, staleBy), stage: "Unknown", stageSince: staleBy.since, lastStage: stage };
  return stage === "Failed" || blockers.length > 0 ? row : applyOutage(row, providerOutage);
}

/** Why nothing current is known of its node. */
function findNodeOutage(claim: MachineClaim, host: MachineContext): Outage | undefined {
  if (!hasShim(claim)) return undefined;
  const { tenant } = claim.spec;
  const pools = host.pools.filter((pool) => pool.tenant === tenant && pool.claimNamespace === claim.metadata.namespace);
  const shim = pools[0]?.shim ?? host.shims.find((each) => each.tenant === tenant);
  if (!shim) {
    const message = `The host has no report of a karpenter-shim of tenant ${tenant}.`;
    return { reason: "ShimNotFound", message, fix: "Install it again, or delete the claim." };
  }
  const outages = [findShimOutage(shim, host.nowMs), ...pools.map((pool) => findPoolOutage(pool, host))];
  const starting = pools.find(({ reason }) => reason === "Starting");
  return (
    outages.find((outage) => outage && !WATCHING.includes(outage.reason)) ??
    (starting && { reason: "Starting", message: starting.message, since: starting.since, fix: "" })
  );
}

function describeMachine(claim: MachineClaim, stage: MachineStage, blockers: DrainBlocker[]): StatusRow {
  const reported = summarizeStatus(claim);
  const { phase, ...cause } = { ...reported, ...findCause(claim, stage, blockers) };
  if (isDeleting(claim)) return { ...cause, phase: stage === "Failed" ? "Failed" : "Deleting" };
  if (stage === "Failed") return { ...cause, phase: "Failed" };
  if (phase !== "Available" || stage === "Ready") return { ...cause, phase };
  return { ...cause, phase: hasShim(claim) ? "Pending" : "Unknown" };
}

/** What says more than the provider's own reason and message. */
function findCause(
  claim: MachineClaim,
  stage: MachineStage,
  blockers: DrainBlocker[],
): Pick<StatusRow, "reason" | "message"> {
  const { phase, reason, message = "", joinFailure } = claim.status ?? {};
  const failure = claim.metadata.annotations?.[ClaimAnnotation.failure];
  if (blockers.length > 0) {
    const isHostWaiting = isConditionTrue(claim, EVACUATING);
    const waits = `${isHostWaiting ? "The host's" : "Its"} drain waits: ${blockers.map(describeDrainBlocker).join("; ")}.`;
    // The provider's message names the host that is being drained, or the deadline of a deleted claim.
    const text = isHostWaiting || reason === "Draining" ? `${waits} ${message}` : waits;
    return { reason: isHostWaiting ? "HostDrainBlocked" : "DrainBlocked", message: text };
  }
  if (joinFailure && stage !== "Deleting" && (getNodeStage(claim) ?? "Joined") === "Joined") {
    const { step, reason: cause, message: detail } = joinFailure;
    return { reason: "JoinFailed", message: `The join failed at ${step} (${cause}): ${detail}` };
  }
  if (stage === "Failed" && phase !== "Failed" && failure)
    return { reason: failure, message: `Its shim gave it up (${failure}).` };
  if (phase !== "Available" || isConditionTrue(claim, EVACUATING)) return {};
  if (!hasShim(claim)) return { message: `${message} No shim made this claim, so nothing reports whether it joined.` };
  if (stage === "Booting") return { reason: "NotJoined", message: `It has not joined yet. ${message}` };
  if (stage === "Joined") return { reason: "Initializing", message: `Its node cannot take pods yet. ${message}` };
  if (stage === "NotReady") return { reason: "NodeNotReady", message: `Its node is not Ready. ${message}` };
  return stage === "Draining" ? { reason: "Draining", message: "Its node is being drained." } : {};
}

function hasShim(claim: MachineClaim): boolean {
  return claim.metadata.annotations?.[ClaimAnnotation.nodeClaim] !== undefined;
}
