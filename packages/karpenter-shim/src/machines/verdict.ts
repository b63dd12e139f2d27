import type { Pool } from "@nodeyard/config/karpenter-shim";
import { formatProviderId, isConditionTrue, isDeleting, type MachineClaim, type NodeClaim } from "@nodeyard/types";
import { annotationOf } from "./claim.ts";
import type { StageClock } from "./stage-clock.ts";

/**
 * - `orphaned`: Karpenter has no use for the machine, and will never delete it.
 * - `lost`: Karpenter counts on a machine that failed or is being removed, and would wait a quarter of an hour.
 * - The others are the stages of a machine's start.
 */
export type Verdict = "orphaned" | "lost" | "launching" | "joining" | "initialising" | "working";

export function verdictOn(claim: MachineClaim, nodeClaim: NodeClaim | undefined): Verdict {
  if (!nodeClaim || nodeClaim.metadata.uid !== annotationOf(claim, "nodeClaimUid")) return "orphaned";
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
export function deadlineOf(
  claim: MachineClaim,
  nodeClaim: NodeClaim,
  pool: Pool,
  clock: StageClock,
): Deadline | undefined {
  const verdict = verdictOn(claim, nodeClaim);
  if (verdict === "joining") {
    return {
      at: clock.startOf(claim, "joiningSince") + pool.joinTimeout,
      timeoutMs: pool.joinTimeout,
      reason: "JoinTimeout",
    };
  }
  if (verdict !== "initialising") return undefined;
  return {
    at: clock.startOf(claim, "registeredSince") + pool.initTimeout,
    timeoutMs: pool.initTimeout,
    reason: "InitTimeout",
  };
}
