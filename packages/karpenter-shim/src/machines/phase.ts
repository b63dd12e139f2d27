import type { Pool } from "@nodeyard/config/karpenter-shim";
import { formatProviderId, isConditionTrue, isDeleting, type MachineClaim, type NodeClaim } from "@nodeyard/types";
import { getAnnotation } from "./claim.ts";
import type { PhaseClock } from "./lifecycle/phase-clock.ts";

/**
 * - `orphaned`: Karpenter has no use for the machine, and will never delete it.
 * - `lost`: Karpenter counts on a machine that failed or is being removed, and would wait a quarter of an hour.
 * - The others are the stages of a machine's start.
 */
export type MachinePhase = "orphaned" | "lost" | "launching" | "joining" | "initialising" | "working";

export function getMachinePhase(claim: MachineClaim, nodeClaim: NodeClaim | undefined): MachinePhase {
  if (!nodeClaim || nodeClaim.metadata.uid !== getAnnotation(claim, "nodeClaimUid")) return "orphaned";
  const providerId = nodeClaim.status?.providerID;
  if (!providerId) return "launching";
  if (providerId !== formatProviderId(claim.metadata)) return "orphaned";
  if (claim.status?.phase === "Failed" || isDeleting(claim)) return "lost";
  if (!isConditionTrue(nodeClaim, "Registered")) return "joining";
  return isConditionTrue(nodeClaim, "Initialized") ? "working" : "initialising";
}

export interface Deadline {
  at: number;
  timeoutMs: number;
  reason: "JoinTimeout" | "InitTimeout";
}

/** When a machine that is still starting is given up. */
export function computeDeadline(
  claim: MachineClaim,
  nodeClaim: NodeClaim,
  pool: Pool,
  clock: PhaseClock,
): Deadline | undefined {
  const verdict = getMachinePhase(claim, nodeClaim);
  if (verdict === "joining") {
    return {
      at: clock.getStart(claim, "joiningSince") + pool.joinTimeout,
      timeoutMs: pool.joinTimeout,
      reason: "JoinTimeout",
    };
  }
  if (verdict !== "initialising") return undefined;
  return {
    at: clock.getStart(claim, "registeredSince") + pool.initTimeout,
    timeoutMs: pool.initTimeout,
    reason: "InitTimeout",
  };
}
