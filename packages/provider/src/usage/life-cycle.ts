// When a machine begins and ends, as the life cycle of its claim shows it. Nothing here rejects.
import {
  findCondition,
  findTransitionTime,
  getClaimCost,
  getMachineId,
  getUsageNames,
  isDeleting,
  isUnconfirmed,
  MACHINE_LOST,
  type MachineClaim,
  toUnixSeconds,
} from "@nodeyard/types";
import type { BackEnd, Machine, Observation } from "../back-end.ts";
import { toMachine } from "../claims/record.ts";
import type { Context } from "../context.ts";
import { isFresh } from "./pending.ts";
import type { Sighting } from "./sightings.ts";

type State = Observation["state"];

/** The first observation follows the build. A machine that is absent has ended, though its claim stays. */
export function recordObservation(context: Context, claim: MachineClaim, state: State): Promise<void> {
  if (state !== "absent") return record(context, claim, { state: "Running" });
  const isWatched = isFresh(findSighting(context, claim), toUnixSeconds(Date.now()));
  return isWatched ? record(context, claim, { state: "Gone" }) : recordMissedEnd(context, claim, 0);
}

/** Call it before the machine leaves the ledger and its claim goes. */
export async function recordDestroyed(context: Context, claim: MachineClaim): Promise<void> {
  if (findSighting(context, claim) || findTransitionTime(claim, "Provisioned") !== undefined)
    await record(context, claim, { state: "Gone" });
}

/** Records what a leader that was killed did not: a build that went through, or a machine that has gone since. */
export async function recordMissedChanges(context: Context, claim: MachineClaim, backEnd: BackEnd): Promise<void> {
  const { location, reason } = claim.status ?? {};
  const provisioned = findCondition(claim, "Provisioned");
  if (!location || provisioned?.status === "False" || findSighting(context, claim)) return;
  if (reason === MACHINE_LOST)
    return record(context, claim, { state: "Gone", end: findTransitionTime(claim, "Ready", "False") });

  const admitted = findTransitionTime(claim, "Admitted");
  const wasInterrupted = !provisioned && reason === "Admitted" && (admitted ?? Infinity) <= context.usage.startedAt;
  // Any other claim's machine is about to be built or observed.
  if (!wasInterrupted && !isDeleting(claim) && claim.status?.phase !== "Failed") return;
  const state = await findState(toMachine(claim, location), backEnd);
  if (state === "absent" && provisioned) return recordMissedEnd(context, claim, findLastKnownTime(context, claim));
  if (state === undefined || state === "absent") return;
  if (provisioned) return record(context, claim, { state: "Running" });
  // Once the claim has moved on, nothing else tells that the machine is as old as its admission.
  await record(context, claim, { state: "Running", start: admitted }, true);
}

/** For a machine without a claim, before it is destroyed. The last leader may have done that already. */
export async function recordUnclaimed(context: Context, machine: Machine, backEnd: BackEnd): Promise<void> {
  if (findSighting(context, machine.claim)) return;
  const state = await findState(machine, backEnd);
  if (state === "absent") await recordMissedEnd(context, machine.claim, context.usage.previousHeartbeat);
  else if (state) await record(context, machine.claim, { state: "Running" });
}

/** The last leader would have recorded the end of a deleted claim's machine, had that come before its last heartbeat. */
function findLastKnownTime({ usage }: Context, claim: MachineClaim): number {
  if (!isDeleting(claim) || isUnconfirmed(claim)) return 0;
  const deletedAt = toUnixSeconds(claim.metadata.deletionTimestamp ?? 0);
  const stageSince = toUnixSeconds(claim.status?.stageSince ?? 0);
  // What happened under this leader says nothing about the machine. The last one may have acted in this one's first second.
  return Math.max(
    usage.previousHeartbeat,
    deletedAt <= usage.startedAt ? deletedAt : 0,
    stageSince < usage.startedAt ? stageSince : 0,
  );
}

/** With its status, a back end may take a machine that it has finished destroying for an error. */
async function findState({ claim, location }: Machine, backEnd: BackEnd): Promise<State | undefined> {
  return (await backEnd.observe({ claim: { ...claim, status: undefined }, location }).catch(() => undefined))?.state;
}

/** Time that nobody saw is not billed. The record notes it as a gap. */
function recordMissedEnd(context: Context, claim: MachineClaim, lastKnown: number): Promise<void> {
  return record(context, claim, { state: "Gone", end: lastKnown, missedUntil: toUnixSeconds(Date.now()) });
}

function findSighting({ usage }: Context, claim: MachineClaim): Sighting | undefined {
  return usage.findSighting(getUsageNames(claim), getMachineId(claim));
}

function record(
  { usage, providers }: Context,
  claim: MachineClaim,
  facts: Partial<Sighting> & Pick<Sighting, "state">,
  mustWait?: boolean,
): Promise<void> {
  const now = toUnixSeconds(Date.now());
  const { namespace, tenant, ...series } = getUsageNames(claim);
  const { start = findTransitionTime(claim, "Provisioned") ?? now, end = now } = facts;
  const cost = getClaimCost(claim, providers.get(claim.spec.providerRef));
  // A machine that only the ledger knows has no status.
  const sighting = { ...series, ...facts, id: getMachineId(claim), cost, start, end, isStartUnknown: !claim.status };
  return usage.record({ namespace, tenant }, sighting, mustWait);
}
