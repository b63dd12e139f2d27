// How far the machine has got that Karpenter has claimed for a pod.
import {
  ClaimAnnotation,
  type Event,
  findCondition,
  isConditionTrue,
  isRefused,
  type MachineClaim,
  type NodeClaim,
  toKey,
} from "@nodeyard/types";
import { diagnoseStatus, type Diagnosis, type Explanation, prependSteps, type Step } from "./diagnosis.ts";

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

function buildMachineSteps({ metadata, spec, status }: MachineClaim): Step[] {
  const steps = [
    { kind: "type", name: spec.typeRef, finding: `of the provider ${spec.providerRef} was chosen` },
    { kind: "claim", name: toKey(metadata), finding: `is ${status?.phase ?? "Pending"}` },
  ];
  const { namespace, name } = status?.location ?? {};
  const isVm = metadata.finalizers?.some((finalizer) => /\/(kubevirt|harvester)-/.test(finalizer));
  if (!isVm || !name) return steps;
  return [...steps, { kind: "VM", name: toKey({ namespace, name }), finding: `is in the state ${status?.reason}` }];
}

function diagnoseMachine(nodeClaim: NodeClaim, claim: MachineClaim): Diagnosis {
  if (!claim.status)
    return {
      reason: "NoProvider",
      cause: "No provider has answered the claim.",
      fix: "Check that its provider runs, and see its log.",
    };
  if (!isConditionTrue(claim, "Ready"))
    return diagnoseStatus(
      claim.status,
      claim.status.phase === "Failed"
        ? "Fix what the provider reports, or the next machine may fail too."
        : "If the provider reports a problem, fix it. Otherwise wait: the claim is given up after the pool's joinTimeout.",
    );
  if (!isConditionTrue(nodeClaim, "Registered"))
    return {
      reason: "NotJoined",
      cause: "The machine runs, and has not joined yet.",
      fix: "A join takes minutes. If it takes longer, see cloud-init's output on the machine, and check that it reaches the tenant's API server.",
    };
  const initialized = findCondition(nodeClaim, "Initialized");
  if (initialized?.status !== "True")
    return {
      reason: "NodeNotReady",
      cause: `Its node has joined, and is not ready: ${initialized?.message}`,
      fix: "Check the tenant's CNI, cloud controller and device plugins on that node.",
    };
  return {
    reason: "NodeReady",
    cause: `Its node ${nodeClaim.status?.nodeName} is ready, and the scheduler has not placed it yet.`,
    fix: "Wait a moment, and ask again.",
  };
}
