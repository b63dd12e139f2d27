import {
  ClaimAnnotation,
  computeStage,
  type DrainBlocker,
  getDrainBlockers,
  isHoldingHostDrain,
  isInterrupted,
  isSpot,
  type JoinFailure,
  type MachineClaim,
  type MachineStage,
} from "@nodeyard/types";
import { findPoolOutage, findProviderOutage, findShimOutage, type HostState, type Outage } from "../outages.ts";
import type { Shim } from "../pool-reports.ts";
import { describeMachine, hasShim } from "./machine-cause.ts";
import { findClaimCost } from "./pools.ts";
import { applyOutage, type StatusRow } from "./rows.ts";

export interface MachineRow extends StatusRow {
  namespace?: string;
  tenant: string;
  pool: string;
  provider: string;
  type: string;
  /** Absent for an on-demand machine. */
  spot?: boolean;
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
  const nodeOutage = findNodeOutage(claim, host);
  const blockers = stage === "Deleting" || nodeOutage || isInterrupted(claim) ? [] : getDrainBlockers(claim);
  const row: MachineRow = {
    ...describeMachine(claim, stage, blockers),
    namespace,
    tenant,
    pool,
    provider: providerRef,
    type,
    spot: isSpot(claim.spec) || undefined,
    created,
    stage,
    // A start that nothing has recorded would be now at every look.
    stageSince: computeStage(claim, host.nowMs + 1000).stageSince === stageSince ? stageSince : undefined,
    cost: findClaimCost(claim, host.providers),
    joinFailure: claim.status?.joinFailure,
    keepUntil: stage === "Failed" ? annotations[ClaimAnnotation.keepUntil] : undefined,
    drainBlockers: blockers.length > 0 ? blockers : undefined,
    holdsHostDrain: isHoldingHostDrain(claim) || undefined,
  };
  // A failure is final, so it cannot go stale.
  if (stage === "Failed") return row;
  const staleBy =
    (stage === "Deleting" ? undefined : nodeOutage) ?? (PROVIDER_STAGES.includes(stage) ? providerOutage : undefined);
  if (staleBy) return { ...applyOutage(row, staleBy), stage: "Unknown", stageSince: staleBy.since, lastStage: stage };
  return blockers.length > 0 ? row : applyOutage(row, providerOutage);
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
    (starting && { reason: "Starting", message: starting.message, since: starting.since, fix: "Wait until it has." })
  );
}
