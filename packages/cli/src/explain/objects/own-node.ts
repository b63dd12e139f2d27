// Why the node of one of nodeyard's machines is still here, or is being replaced. It follows the order of Karpenter's checks.
import { isBudgetZero } from "@nodeyard/auto-nodes/pools";
import {
  ClaimAnnotation,
  DO_NOT_DISRUPT,
  type DrainBlocker,
  EVACUATING,
  type Event,
  findCondition,
  isConditionTrue,
  isDeleting,
  isInterrupted,
  listWorkloadPods,
  type MachineClaim,
  type MachineClass,
  type Node,
  type NodeClaim,
  type NodePool,
  type Pod,
} from "@nodeyard/types";
import type { Outage } from "../../outages.ts";
import type { Diagnosis } from "../diagnosis.ts";
import { diagnoseSpareNode } from "../spare.ts";
import { describeDisruption, describeDrift } from "./disruption.ts";
import {
  describeClaimRemoval,
  diagnoseBlockers,
  diagnoseClaim,
  diagnoseInterruption,
  diagnoseOutage,
  diagnoseStart,
} from "./machine.ts";
import { describePods } from "./pod-list.ts";

export interface OwnNode {
  node: Node;
  pods: Pod[];
  blockers: DrainBlocker[];
  /** Of the node, its NodeClaim and its NodePool, newest first. */
  events: Event[];
  claim?: MachineClaim;
  nodeClaim?: NodeClaim;
  nodePool?: NodePool;
  machineClass?: MachineClass;
  outage?: Outage;
  nowMs: number;
}

export function diagnoseOwnNode(state: OwnNode): Diagnosis {
  const { node, claim, nodeClaim, outage } = state;
  if (outage) return diagnoseOutage(outage);
  if ([node, claim, nodeClaim].some((object) => object && isDeleting(object))) return diagnoseLeaving(state);
  if (!nodeClaim)
    return {
      reason: "NoNodeClaim",
      cause: "Karpenter has no NodeClaim for it, as after a restore of the tenant.",
      fix: "The shim drains and removes such a node. If it stays, see karpenter-shim's log.",
    };
  if (isConditionTrue(nodeClaim, "DisruptionReason"))
    return {
      reason: "BeingReplaced",
      cause: `${describeDisruption(nodeClaim, state.nowMs)} Karpenter drains it once any replacement is Ready.`,
      fix: "Wait. `nodeyard status` shows the stage of the new machine.",
    };
  if (!isConditionTrue(nodeClaim, "Initialized"))
    return (claim && diagnoseStart(claim, true)) ?? diagnoseInitializing(nodeClaim);
  if (!isConditionTrue(node, "Ready")) return diagnoseUnhealthy(state);
  return isConditionTrue(nodeClaim, "Drifted") ? diagnoseDrifted(state, nodeClaim) : diagnoseStaying(state, nodeClaim);
}

export function diagnoseInitializing(nodeClaim: NodeClaim): Diagnosis {
  return {
    reason: "NodeNotReady",
    cause: `Its node has joined, and is not ready: ${findCondition(nodeClaim, "Initialized")?.message}`,
    fix: "Check the tenant's CNI, cloud controller and device plugins on that node.",
  };
}

function diagnoseLeaving(state: OwnNode): Diagnosis {
  const { claim, nodeClaim, blockers } = state;
  if (claim && isInterrupted(claim) && !isDeleting(claim)) return diagnoseInterruption(claim);
  const why = describeLeaving(state);
  const blocked = diagnoseBlockers("DrainBlocked", why, blockers);
  if (blocked) return blocked;
  if (nodeClaim && findCondition(nodeClaim, "VolumesDetached")?.status === "Unknown")
    return {
      reason: "VolumesAttached",
      cause: `${why} It is drained, and still has volumes attached.`,
      fix: "Check the CSI driver, and `kubectl get volumeattachments`.",
    };
  if (claim?.status?.reason === "DestroyFailed") return diagnoseClaim(claim, undefined);
  return { reason: "Removing", cause: why, fix: "Wait: nothing holds it up." };
}

function describeLeaving({ claim, nodeClaim, nowMs }: OwnNode): string {
  const failure = claim?.metadata.annotations?.[ClaimAnnotation.failure];
  if (failure) return `Its machine was given up (${failure}).`;
  if (claim && (isInterrupted(claim) || isConditionTrue(claim, EVACUATING))) return describeClaimRemoval(claim);
  const disruption = nodeClaim && describeDisruption(nodeClaim, nowMs);
  if (disruption) return disruption;
  return claim && isDeleting(claim) ? describeClaimRemoval(claim) : "It, or its NodeClaim, was deleted.";
}

function diagnoseUnhealthy({ node, claim, events }: OwnNode): Diagnosis {
  const { message = "", lastTransitionTime } = findCondition(node, "Ready") ?? {};
  const machine = claim?.status?.message ? ` Its provider says: ${claim.status.message}` : "";
  const blocked = events.find(({ reason }) => reason === "NodeRepairBlocked");
  return {
    reason: "NodeUnhealthy",
    cause: `It has not been Ready since ${lastTransitionTime}: ${message}${machine}${quoteKarpenter(blocked)}`,
    fix: "Fix the machine, or delete its claim to have it replaced. With repair on, that happens after the shim's repair.after.",
  };
}

function diagnoseDrifted(state: OwnNode, nodeClaim: NodeClaim): Diagnosis {
  const why = describeDrift(nodeClaim);
  const held = findHold(state, why, "Drifted");
  if (held) return held;
  const replaceable = state.machineClass && findCondition(state.machineClass, "Replaceable");
  if (replaceable?.status === "False")
    return { reason: "ReplacementBlocked", cause: `${why} ${replaceable.message}`, fix: "Do what the pool says." };
  return {
    reason: "Drifted",
    cause: `${why} Karpenter has not begun to replace it.${quoteKarpenter(findBlockedEvent(state))}`,
    fix: "Karpenter replaces a few nodes at a time, within the pool's disruption budgets.",
  };
}

function diagnoseStaying(state: OwnNode, nodeClaim: NodeClaim): Diagnosis {
  const { nodePool } = state;
  const pool = nodePool?.metadata.name;
  const { replicas, disruption: { consolidateAfter, consolidationPolicy } = {} } = nodePool?.spec ?? {};
  if (replicas !== undefined) {
    const cause = `It is in the static pool ${pool}, which keeps ${replicas} of its nodes, used or not.`;
    return { reason: "StaticPool", cause, fix: "Lower the pool's quantity in the shim's values." };
  }
  const pods = listWorkloadPods(state.pods);
  const spare = diagnoseSpareNode(pods);
  if (spare) return spare;
  if (consolidateAfter === "Never") {
    const cause = `The pool ${pool} has consolidateAfter: Never, so its nodes stay, used or not.`;
    return { reason: "ConsolidationOff", cause, fix: "Set disruption.consolidateAfter to a duration, such as 30s." };
  }
  const use = pods.length > 0 ? `It runs ${describePods(pods)}.` : "It runs no pod but those of DaemonSets.";
  if (pods.length > 0 && consolidationPolicy === "WhenEmpty") {
    const cause = `${use} The pool ${pool} removes only empty nodes.`;
    return { reason: "InUse", cause, fix: "Stop those pods, or set consolidationPolicy: WhenEmptyOrUnderutilized." };
  }
  const held = findHold(state, use, pods.length > 0 ? "Underutilized" : "Empty");
  if (held) return held;
  if (pods.length > 0) {
    const event = state.events.find(({ reason }) => reason === "Unconsolidatable");
    const fix = "Karpenter removes it when its pods fit on other nodes, or on a cheaper one.";
    return { reason: "InUse", cause: `${use}${quoteKarpenter(event ?? findBlockedEvent(state))}`, fix };
  }
  if (!isConditionTrue(nodeClaim, "Consolidatable")) {
    const cause = `${use} The pool ${pool} keeps an idle node for ${consolidateAfter}.`;
    return { reason: "IdleTooBriefly", cause, fix: "Wait, or lower the pool's disruption.consolidateAfter." };
  }
  const fix = "Karpenter looks for idle nodes every 10 s, and removes them within the pool's disruption budgets.";
  return { reason: "Idle", cause: `${use}${quoteKarpenter(findBlockedEvent(state))}`, fix };
}

/** What keeps Karpenter from even starting to disrupt a node. */
function findHold({ node, nodePool, blockers }: OwnNode, context: string, disruption: string): Diagnosis | undefined {
  if (node.metadata.annotations?.[DO_NOT_DISRUPT] === "true") {
    const cause = `${context} It stays because it has the annotation ${DO_NOT_DISRUPT}.`;
    return { reason: "DoNotDisrupt", cause, fix: "Remove that annotation from the node." };
  }
  const lasting = blockers.filter(({ reason }) => reason !== "Terminating");
  // With a grace period, Karpenter replaces a drifted node whatever its pods say.
  const isForced = disruption === "Drifted" && nodePool?.spec.template.spec.terminationGracePeriod !== undefined;
  const blocked = isForced ? undefined : diagnoseBlockers("DisruptionBlocked", context, lasting);
  if (blocked || !nodePool || !isBudgetZero(nodePool.spec, disruption)) return blocked;
  const cause = `${context} It stays because a disruption budget of the pool ${nodePool.metadata.name} allows 0 nodes.`;
  return { reason: "PoolBudget", cause, fix: "Raise that entry of the pool's disruption.budgets." };
}

/** Karpenter repeats this event at least every two minutes, so an older one no longer applies. */
function findBlockedEvent({ events, nowMs }: OwnNode): Event | undefined {
  const isRecent = ({ lastTimestamp = "" }: Event): boolean => nowMs - Date.parse(lastTimestamp) < 180_000;
  return events.find((event) => event.reason === "DisruptionBlocked" && isRecent(event));
}

function quoteKarpenter(event: Event | undefined): string {
  return event ? ` Karpenter said at ${event.lastTimestamp}: ${event.message}` : "";
}
