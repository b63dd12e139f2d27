import { getAnnotation } from "@nodeyard/auto-nodes/pools";
import {
  formatProviderId,
  getNodeyardId,
  isConditionTrue,
  isDeleting,
  type MachineClaim,
  type NodeClaim,
  parseProviderId,
} from "@nodeyard/types";

/**
 * - `launching`, `joining`, `initializing`, `initialized`: a machine's start, by the conditions of its NodeClaim.
 * - `lost`: it has failed or its claim is deleted. Karpenter still counts on it, and would wait a quarter of an hour.
 * - `orphaned`: Karpenter has no NodeClaim for it, and will never delete it.
 */
export type MachinePhase = "launching" | "joining" | "initializing" | "initialized" | "lost" | "orphaned";

export function getMachinePhase(claim: MachineClaim, nodeClaim: NodeClaim | undefined): MachinePhase {
  if (!nodeClaim || nodeClaim.metadata.uid !== getAnnotation(claim, "nodeClaimUid")) return "orphaned";
  const id = getNodeyardId(nodeClaim);
  if (!id) return "launching";
  // A native ID is not compared with the reported one, which a cache or a restored claim may lack.
  const mayBeNative = claim.spec.nativeProviderID && !parseProviderId(id);
  if (id !== formatProviderId(claim.metadata) && !mayBeNative) return "orphaned";
  if (claim.status?.phase === "Failed" || isDeleting(claim)) return "lost";
  if (!isConditionTrue(nodeClaim, "Registered")) return "joining";
  return isConditionTrue(nodeClaim, "Initialized") ? "initialized" : "initializing";
}
