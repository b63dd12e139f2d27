// How far the machine has got that Karpenter has claimed for a pod.
import {
  ClaimAnnotation,
  type Event,
  findCondition,
  isConditionTrue,
  isRefused,
  type MachineClaim,
  type NodeClaim,
} from "@nodeyard/types";
import { type Diagnosis, type Explanation, prependSteps } from "./diagnosis.ts";
import { buildMachineSteps, diagnoseStart } from "./objects/machine.ts";
import { diagnoseInitializing } from "./objects/own-node.ts";

/** Karpenter names the NodeClaim only in the event's message. */
export function listNominatedNodeClaims(podEvents: Event[]): string[] {
  return podEvents
    .filter(({ reason }) => reason === "Nominated")
    .flatMap(({ message = "" }) => /nodeclaim\/([a-z0-9.-]+)/.exec(message)?.[1] ?? []);
}

/** `claims` are all of the host's. */
export function explainNodeClaim(nodeClaim: NodeClaim, claims: MachineClaim[]): Explanation {
  const { name, uid } = nodeClaim.metadata;
  const finding = `has claimed a node for it, as the NodeClaim ${name}`;
  const poolStep = { kind: "pool", name: nodeClaim.spec.nodeClassRef.name, finding };
  const claim = claims.find(
    (each) => each.metadata.annotations?.[ClaimAnnotation.nodeClaimUid] === uid && !isRefused(each),
  );
  if (claim) return prependSteps([poolStep, ...buildMachineSteps(claim)], diagnoseMachine(nodeClaim, claim));
  return {
    steps: [poolStep],
    reason: "NoClaim",
    cause: `The host has no MachineClaim for it. ${findCondition(nodeClaim, "Launched")?.message ?? ""}`.trim(),
    fix: "Check that --kubeconfig names the host, and see karpenter-shim's log.",
  };
}

function diagnoseMachine(nodeClaim: NodeClaim, claim: MachineClaim): Diagnosis {
  if (!isConditionTrue(nodeClaim, "Initialized") || !isConditionTrue(claim, "Ready"))
    return diagnoseStart(claim, isConditionTrue(nodeClaim, "Registered")) ?? diagnoseInitializing(nodeClaim);
  return {
    reason: "NodeReady",
    cause: `Its node ${nodeClaim.status?.nodeName} is ready, and the scheduler has not placed it yet.`,
    fix: "Wait a moment, and ask again.",
  };
}
