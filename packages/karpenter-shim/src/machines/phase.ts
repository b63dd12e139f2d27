import { getAnnotation } from "@nodeyard/auto-nodes/pools";
import { formatProviderId, isConditionTrue, isDeleting, type MachineClaim, type NodeClaim } from "@nodeyard/types";

/**
 * - `launching`, `joining`, `initializing`, `initialized`: a machine's start, by the conditions of its NodeClaim.
 * - `lost`: it has failed or its claim is deleted. Karpenter still counts on it, and would wait a quarter of an hour.
 * - `orphaned`: Karpenter has no NodeClaim for it, and will never delete it.
 */
export type MachinePhase = "launching" | "joining" | "initializing" | "initialized" | "lost" | "orphaned";

export function getMachinePhase(claim: MachineClaim, nodeClaim: NodeClaim | undefined): MachinePhase {
  if (!nodeClaim || nodeClaim.metadata.uid !== getAnnotation(claim, "nodeClaimUid")) return "orphaned";
  const providerId = nodeClaim.status?.providerID;
  if (!providerId) return "launching";
  if (providerId !== formatProviderId(claim.metadata)) return "orphaned";
  if (claim.status?.phase === "Failed" || isDeleting(claim)) return "lost";
  if (!isConditionTrue(nodeClaim, "Registered")) return "joining";
  return isConditionTrue(nodeClaim, "Initialized") ? "initialized" : "initializing";
}
