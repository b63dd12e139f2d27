// A pool's machines, and whether those that are starting get anywhere.
import {
  ClaimAnnotation,
  isConditionTrue,
  isDeleting,
  isRefused,
  type MachineClaim,
  type NodeClaim,
  type ObjectRef,
  type PoolFailure,
  quoteShell,
  toKey,
} from "@nodeyard/types";
import type { Diagnosis, Explanation } from "./diagnosis.ts";
import { toSentence } from "./events.ts";
import { explainNodeClaim } from "./node-claim.ts";
import { diagnoseOutage } from "./objects/machine.ts";
import type { PoolState } from "./pool-state.ts";

/** A machine that takes longer than this to join is unlikely to. */
const SLOW_JOIN_MS = 5 * 60_000;

export interface Machine {
  claim: MachineClaim;
  nodeClaim?: NodeClaim;
}

/** `starting` has those that have never become Ready, oldest first, whether or not they were given up. */
export function listMachines({
  report,
  claims = [],
  nodeClaims,
}: PoolState): Record<"starting" | "working" | "leaving", Machine[]> {
  const byUid = new Map(nodeClaims.map((nodeClaim) => [nodeClaim.metadata.uid, nodeClaim]));
  const machines = claims
    .filter(
      (claim) =>
        !!report && claim.spec.tenant === report.tenant && claim.spec.pool === report.name && !isRefused(claim),
    )
    .sort((a, b) => (a.metadata.creationTimestamp ?? "").localeCompare(b.metadata.creationTimestamp ?? ""))
    .map((claim) => ({ claim, nodeClaim: byUid.get(claim.metadata.annotations?.[ClaimAnnotation.nodeClaimUid]) }));
  const isLeaving = ({ claim, nodeClaim }: Machine): boolean =>
    isDeleting(claim) || (!!nodeClaim && isDeleting(nodeClaim));
  const isStarting = (machine: Machine): boolean => {
    const { claim, nodeClaim } = machine;
    if (nodeClaim && isConditionTrue(nodeClaim, "Initialized")) return false;
    return hasFailed(claim) || (!!nodeClaim && !isLeaving(machine));
  };
  const rest = machines.filter((machine) => !isStarting(machine));
  return {
    starting: machines.filter(isStarting),
    working: rest.filter((machine) => !isLeaving(machine)),
    leaving: rest.filter(isLeaving),
  };
}

export function hasFailed({ metadata }: MachineClaim): boolean {
  return metadata.annotations?.[ClaimAnnotation.failure] !== undefined;
}

/** For a machine that is starting: whether anything says that it will not become Ready. */
export function isFailing({ claim }: Machine, { report }: PoolState, nowMs: number): boolean {
  const isSlow = nowMs - Date.parse(claim.metadata.creationTimestamp ?? "") > SLOW_JOIN_MS;
  const followsFailures = !!report?.lastFailure?.streak;
  return (
    isSlow || followsFailures || hasFailed(claim) || !!claim.status?.joinFailure || claim.status?.phase === "Failed"
  );
}

export function explainMachine({ claim, nodeClaim }: Machine, state: PoolState): Explanation {
  if (nodeClaim && !hasFailed(claim)) {
    const { steps, ...diagnosis } = explainLaunch(nodeClaim, state);
    // The first step says that the NodeClaim is this pod's, which is not known.
    return { ...diagnosis, steps: steps.slice(1) };
  }
  const { metadata, spec, status } = claim;
  const reason = metadata.annotations?.[ClaimAnnotation.failure] ?? "Unknown";
  const keptUntil = metadata.annotations?.[ClaimAnnotation.keepUntil];
  const finding = `has failed, and ${keptUntil ? `is kept for a look until ${keptUntil}` : "is being removed"}`;
  const failure = { reason, type: spec.typeRef, claim: metadata.name, message: status?.joinFailure?.message };
  return {
    steps: [{ kind: "claim", name: toKey(metadata), finding }],
    reason,
    cause: describeFailure(failure),
    fix: `${suggestLogs(metadata)}${keptUntil ? " A kept machine counts against the pool's limits." : ""}`,
  };
}

/** How far a NodeClaim has got, unless an outage or the pool's last machine shows why it will get no further. */
export function explainLaunch(nodeClaim: NodeClaim, state: PoolState): Explanation {
  const { claims, report, shimOutage, providerOutage } = state;
  const explanation = explainNodeClaim(nodeClaim, claims ?? []);
  const { steps } = explanation;
  if (isConditionTrue(nodeClaim, "Initialized") && claims) return explanation;
  if (shimOutage) return { steps, ...diagnoseOutage(shimOutage) };
  if (!claims) {
    const cause = `Its NodeClaim ${nodeClaim.metadata.name} has no node for it yet. Only the host knows how far the machine has got.`;
    return { steps, reason: "Unknown", cause, fix: "Ask as a user who may list the host's MachineClaims." };
  }
  const claim = claims.find(
    (each) => each.metadata.annotations?.[ClaimAnnotation.nodeClaimUid] === nodeClaim.metadata.uid && !isRefused(each),
  );
  const isRunning = !!claim && isConditionTrue(claim, "Ready");
  // A machine that runs can join without its provider.
  if (providerOutage && !isRunning) return { steps, ...diagnoseOutage(providerOutage) };
  const last = report?.lastFailure;
  if (!claim || !last?.streak) return explanation;
  const isSame = last.claim === claim.metadata.name;
  const isJoining = isRunning && !isConditionTrue(nodeClaim, "Registered") && !claim.status?.joinFailure;
  if (isJoining && last.reason === "JoinTimeout") return { steps, ...diagnoseRepeatedTimeout(last, claim) };
  const finding = `has had no machine become Ready lately. ${describeFailure(last)}`;
  return isSame ? explanation : { ...explanation, steps: [...steps, { kind: "pool", name: claim.spec.pool, finding }] };
}

function diagnoseRepeatedTimeout(last: PoolFailure, { metadata }: MachineClaim): Diagnosis {
  const name = last.claim ?? metadata.name;
  const next = name === metadata.name ? "" : ` The next, ${metadata.name}, has not joined either.`;
  return { reason: last.reason, cause: `${describeFailure(last)}${next}`, fix: suggestLogs({ ...metadata, name }) };
}

export function describeFailure({ reason, type, claim, message, streak }: Omit<PoolFailure, "time">): string {
  const subject = `The last machine${type ? ` of the type ${type}` : ""}${claim ? `, ${claim},` : ""}`;
  const outcome = reason === "JoinTimeout" ? "did not join in time (JoinTimeout)" : `failed with ${reason}`;
  const run = streak && streak.machines > 1 ? ` That makes ${streak.machines} in a row.` : "";
  return `${subject} ${outcome}${message ? `: ${toSentence(message)}` : "."}${run}`;
}

export function suggestLogs(claim: ObjectRef): string {
  return `See its boot output with \`nodeyard logs ${quoteShell(toKey(claim))}\`.`;
}
