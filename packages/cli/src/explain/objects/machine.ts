// What the host alone knows about a machine.
import {
  ClaimAnnotation,
  describeDrainBlocker,
  describeInterruption,
  type DrainBlocker,
  EVACUATING,
  getDrainBlockers,
  getProviderIdProblem,
  isConditionTrue,
  isDeleting,
  isInterrupted,
  isMarkedToKeep,
  type MachineClaim,
  PROVIDER_ID_PROBLEMS,
  SPOT_INTERRUPTED,
  toKey,
} from "@nodeyard/types";
import type { Outage } from "../../outages.ts";
import { diagnoseStatus, type Diagnosis, type Step } from "../diagnosis.ts";

const MAX_BLOCKERS = 3;

const BLOCKER_FIXES: Record<DrainBlocker["reason"], string> = {
  PodDisruptionBudget: "Run more replicas of that pod, or relax its budget.",
  DoNotDisrupt: "Let that pod finish, or remove its annotation.",
  Terminating: "Wait for that pod's grace period, or check its finalizers.",
};

export function buildMachineSteps({ metadata, spec, status }: MachineClaim): Step[] {
  const steps = [
    { kind: "type", name: spec.typeRef, finding: `of the provider ${spec.providerRef} was chosen` },
    { kind: "claim", name: toKey(metadata), finding: `is ${status?.stage ?? status?.phase ?? "Pending"}` },
  ];
  const { namespace, name } = status?.location ?? {};
  const isVm = metadata.finalizers?.some((finalizer) => /\/(kubevirt|harvester)-/.test(finalizer));
  if (!isVm || !name) return steps;
  return [...steps, { kind: "VM", name: toKey({ namespace, name }), finding: `is in the state ${status?.reason}` }];
}

export function diagnoseClaim(claim: MachineClaim, outage: Outage | undefined): Diagnosis {
  // A failure is final, so it is true however old it is.
  if (claim.status?.phase === "Failed" && !isDeleting(claim)) return diagnoseProviderStatus(claim);
  if (outage) return diagnoseOutage(outage);
  const stage = claim.status?.stage;
  if (isDeleting(claim) || stage === "Draining") return diagnoseRemoval(claim);
  const name = claim.metadata.name;
  const next = `\`nodeyard explain node/${name}\`, with the tenant's options,`;
  if (stage === "Ready")
    return { reason: "MachineReady", cause: `Its node ${name} is Ready.`, fix: `${next} says why the node stays.` };
  if (stage === "NotReady")
    return { reason: "NodeUnhealthy", cause: `Its node ${name} is no longer Ready.`, fix: `${next} says more.` };
  return (
    diagnoseStart(claim, stage === "Joined") ?? {
      reason: "NodeNotReady",
      cause: `Its node ${name} has joined, and is not ready yet.`,
      fix: `${next} says what it waits for.`,
    }
  );
}

/** Why a machine has not become a working node. Undefined if its node has registered, and the host knows no cause. */
export function diagnoseStart(claim: MachineClaim, isRegistered: boolean): Diagnosis | undefined {
  if (!claim.status)
    return {
      reason: "NoProvider",
      cause: "No provider has answered the claim.",
      fix: "Check that its provider runs, and see its log.",
    };
  const problem = getProviderIdProblem(claim);
  // A provider that is still building the machine, or has failed, says more.
  if (problem && isConditionTrue(claim, "Ready")) return { reason: problem, ...PROVIDER_ID_PROBLEMS[problem] };
  const { joinFailure } = claim.status;
  if (joinFailure)
    return {
      reason: "JoinFailed",
      cause: `The machine's join has failed at the step ${joinFailure.step} (${joinFailure.reason}): ${joinFailure.message}`,
      fix: `Fix that. ${formatLogsCommand(claim)} shows the machine's output.`,
    };
  if (!isConditionTrue(claim, "Ready")) return diagnoseProviderStatus(claim);
  if (isRegistered) return undefined;
  return {
    reason: "NotJoined",
    cause: "The machine runs, and has not joined yet.",
    fix: `A join takes minutes. If it takes longer, see ${formatLogsCommand(claim)}, and check that the machine reaches the tenant's API server.`,
  };
}

function diagnoseProviderStatus(claim: MachineClaim): Diagnosis {
  return diagnoseStatus(
    claim.status ?? {},
    claim.status?.phase === "Failed"
      ? "Fix what the provider reports, or the next machine may fail too."
      : "If the provider reports a problem, fix it. Otherwise wait: the claim is given up after the pool's joinTimeout.",
  );
}

function diagnoseRemoval(claim: MachineClaim): Diagnosis {
  const failure = claim.metadata.annotations?.[ClaimAnnotation.failure];
  const { reason, message = "" } = claim.status ?? {};
  if (reason === "DestroyFailed") return diagnoseStatus({ reason, message }, "Fix what the provider reports.");
  if (isInterrupted(claim) && !isDeleting(claim)) return diagnoseInterruption(claim);
  const blocked = diagnoseBlockers("DrainBlocked", describeClaimRemoval(claim), getDrainBlockers(claim));
  if (blocked) return blocked;
  if (failure)
    return {
      reason: isMarkedToKeep(claim) ? "Kept" : "GivenUp",
      cause: `The machine was given up (${failure}). ${message}`.trim(),
      fix: `${formatLogsCommand(claim)} shows its output.`,
    };
  const cause = [describeClaimRemoval(claim), isDeleting(claim) && message].filter(Boolean).join(" ");
  return { reason: "Removing", cause, fix: "Wait: nothing holds it up." };
}

/** Nothing holds up such a drain, so its blockers are no cause. */
export function diagnoseInterruption(claim: MachineClaim): Diagnosis {
  return {
    reason: SPOT_INTERRUPTED,
    cause: describeInterruption(claim),
    fix: "Wait for its replacement. Pods that must not be interrupted can require karpenter.sh/capacity-type=on-demand.",
  };
}

export function describeClaimRemoval(claim: MachineClaim): string {
  if (isInterrupted(claim)) return describeInterruption(claim);
  if (isConditionTrue(claim, EVACUATING)) return "Its machine's host is being drained, and the machine cannot move.";
  return isDeleting(claim) ? "Its claim is deleted." : "Its node is being drained.";
}

/** Undefined if there are none. `context` is the sentence that says why the node would go. */
export function diagnoseBlockers(reason: string, context: string, blockers: DrainBlocker[]): Diagnosis | undefined {
  const [first] = blockers;
  if (!first) return undefined;
  const more = blockers.length > MAX_BLOCKERS ? [`${blockers.length - MAX_BLOCKERS} more pods are held too`] : [];
  const list = [...blockers.slice(0, MAX_BLOCKERS).map(describeDrainBlocker), ...more].join("; ");
  return { reason, cause: `${context} It stays because ${list}.`.trim(), fix: BLOCKER_FIXES[first.reason] };
}

export function diagnoseOutage({ reason, message, since, fix }: Outage): Diagnosis {
  return { reason, cause: since ? `${message} That has been so since ${since}.` : message, fix };
}

function formatLogsCommand({ metadata }: MachineClaim): string {
  return `\`nodeyard logs ${toKey(metadata)}\``;
}
