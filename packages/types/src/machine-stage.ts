// A machine's stage follows from its claim alone: the provider's status, and what the shim notes about its node.
import { findCondition, formatTimestamp, isConditionTrue } from "./conditions.ts";
import { isDeleting } from "./objects.ts";
import { ClaimAnnotation, EVACUATING, type MachineClaim, type MachineStage } from "./resources/machine-claim.ts";

/** The stages that only the shim can see. */
export const NODE_STAGES = ["Joined", "Ready", "NotReady", "Draining"] as const;
export type NodeStage = (typeof NODE_STAGES)[number];

export function isBeingDestroyed({ status }: MachineClaim): boolean {
  return status?.reason === "Destroying" || status?.reason === "DestroyFailed";
}

/** As the shim last saw it. Undefined until the machine has had a node. */
export function getNodeStage({ metadata: { annotations = {} } }: MachineClaim): NodeStage | undefined {
  const noted = NODE_STAGES.find((stage) => stage === annotations[ClaimAnnotation.nodeStage]);
  // This annotation is written anyway, which saves a write for each machine.
  return noted ?? (annotations[ClaimAnnotation.registeredSince] ? "Joined" : undefined);
}

/** Undefined unless the shim has noted that its node has stopped being Ready. Each time that it does has another value. */
export function getNotReadySince({ metadata }: MachineClaim): string | undefined {
  return metadata.annotations?.[ClaimAnnotation.notReadySince] || undefined;
}

/** It has no node yet, or one that has not become Ready and is not being drained. */
export function isStarting(claim: MachineClaim): boolean {
  return (getNodeStage(claim) ?? "Joined") === "Joined";
}

/** What `status.stage` and `status.stageSince` should be. A stage whose start is not recorded begins now. */
export function computeStage(claim: MachineClaim, nowMs: number): { stage: MachineStage; stageSince: string } {
  const stage = selectStage(claim);
  const { stage: stored, stageSince } = claim.status ?? {};
  const [recorded, previous] = [Date.parse(findStart(claim, stage) ?? ""), Date.parse(stageSince ?? "") || 0];
  // The node may have left its stage and come back between two writes.
  if (stage === stored && stageSince && !(stage === "Ready" && recorded > previous && recorded <= nowMs))
    return { stage, stageSince };
  return { stage, stageSince: formatTimestamp(new Date(Math.min(Math.max(recorded || nowMs, previous), nowMs))) };
}

function selectStage(claim: MachineClaim): MachineStage {
  const { metadata, status = {} } = claim;
  const has = (key: keyof typeof ClaimAnnotation): boolean => !!metadata.annotations?.[ClaimAnnotation[key]];
  const nodeStage = getNodeStage(claim);
  if (isBeingDestroyed(claim)) return "Deleting";
  if (status.phase === "Failed") return "Failed";
  if (isDeleting(claim)) {
    if (nodeStage && has("drainTimeout") && metadata.annotations?.[ClaimAnnotation.skipDrain] !== "true")
      return "Draining";
    return has("failure") ? "Failed" : "Deleting";
  }
  if (nodeStage === "Draining" || isConditionTrue(claim, EVACUATING)) return "Draining";
  if (has("failure")) return "Failed";
  const hasRun = status.phase === "Available" || status.power !== undefined || status.stage === "Booting";
  return nodeStage ?? (hasRun ? "Booting" : "Building");
}

function findStart(claim: MachineClaim, stage: MachineStage): string | undefined {
  const { annotations = {}, creationTimestamp, deletionTimestamp } = claim.metadata;
  if (annotations[ClaimAnnotation.nodeStage] === stage) return annotations[ClaimAnnotation.nodeStageSince];
  if (stage === "Building") return creationTimestamp;
  if (stage === "Joined") return annotations[ClaimAnnotation.registeredSince];
  if (stage === "Draining") return deletionTimestamp ?? findCondition(claim, EVACUATING)?.lastTransitionTime;
  if (stage === "Deleting" && claim.status?.stage !== "Draining" && claim.status?.stage !== "Failed")
    return deletionTimestamp;
  return stage === "Booting" && claim.status?.phase === "Available"
    ? findCondition(claim, "Ready")?.lastTransitionTime
    : undefined;
}
