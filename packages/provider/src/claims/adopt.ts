// Gives a claim the machine that was built for it before a restore, whatever became of its UID, its status and the ledger.
import { isDeepStrictEqual } from "node:util";
import { hasFinalizer, LedgerError } from "@nodeyard/kube";
import { getErrorMessage, isConditionTrue, isDeleting, isRefused, type MachineClaim, toKey } from "@nodeyard/types";
import { type Machine, PermanentFailure } from "../back-end.ts";
import type { Builder, Context } from "../context.ts";
import { recordUnknownMachines } from "../unknown-machines.ts";
import { refuse } from "./admit.ts";
import { finalizerOf } from "./destroy.ts";
import { getMachineId, hasOwnRecord, MACHINE_ANNOTATION, readRecord, saveRecord, toMachine } from "./record.ts";
import { report } from "./report.ts";
import { buildCountingEntry, findNamesakes, getCachedLedger, readEntry, reserve } from "./reservation.ts";

/** Also true for a new claim, since a backup that was taken before its admission looks the same. */
export function canAdopt(claim: MachineClaim): boolean {
  if (isRefused(claim)) return false;
  return !hasOwnRecord(claim) || !isConditionTrue(claim, isBuiltForIt(claim) ? "Admitted" : "Provisioned");
}

function isBuiltForIt(claim: MachineClaim): boolean {
  return getMachineId(claim) === claim.metadata.uid;
}

/** A listed machine may not know all of these. */
function isSameRequest(built: MachineClaim["spec"], wanted: MachineClaim["spec"]): boolean {
  return (["tenant", "pool", "providerRef", "typeRef"] as const).every((key) => ["", wanted[key]].includes(built[key]));
}

/** Gives the claim to go on with, or nothing if it must wait or was refused. */
export async function adopt(
  context: Context,
  claim: MachineClaim,
  builder: Builder,
): Promise<MachineClaim | undefined> {
  const known = await findMachine(context, claim, builder);
  if (!known) return adoptByRecord(context, claim, builder);
  const { uid: id = "" } = known.claim.metadata;
  const machine = toMachine(claim, known.location, id);
  const isOwn = id === claim.metadata.uid;
  if (isOwn && isConditionTrue(claim, "Admitted"))
    return saveRecord(context.host, claim, finalizerOf(builder), { id, kind: builder.kind, location: known.location });
  if (isOwn) return (await isPresent(machine, builder)) ? takeOver(context, claim, machine, builder) : claim;
  if (!isSameRequest(known.claim.spec, claim.spec))
    return isDeleting(claim) || isConditionTrue(claim, "Admitted") ? claim : refuseName(context, claim);
  if (isDeleting(claim) || (await isConfirmed(context, claim, machine, builder)))
    return takeOver(context, claim, machine, builder);
  return isRestored(claim, builder) ? wait(context, claim, NOT_FOUND) : refuseName(context, claim);
}

/** By the provider's own word: its ledger, or its back end's list. */
async function findMachine(context: Context, claim: MachineClaim, builder: Builder): Promise<Machine | undefined> {
  const isMeant = (machine: Machine): boolean => machine.claim.metadata.uid === getMachineId(claim);
  const inLedger = findNamesakes(getCachedLedger(context), claim).find(isMeant);
  if (inLedger) return inLedger;
  const location = claim.status?.location;
  if (location && !readRecord(claim) && !builder.backEnd.list) return { claim, location };

  const provider = context.providers.get(claim.spec.providerRef);
  // Admission meets the same failure, and refuses the claim with it.
  const listed = await (provider && recordUnknownMachines(context, provider))?.catch((error: unknown) =>
    error instanceof PermanentFailure || error instanceof LedgerError ? [] : Promise.reject(error),
  );
  const namesakes = [
    ...(listed ?? []).filter((machine) => toKey(machine.claim.metadata) === toKey(claim.metadata)),
    ...findNamesakes(getCachedLedger(context), claim),
  ];
  return namesakes.find(isMeant) ?? (isBuiltForIt(claim) ? namesakes[0] : undefined);
}

async function adoptByRecord(
  context: Context,
  claim: MachineClaim,
  builder: Builder,
): Promise<MachineClaim | undefined> {
  const record = readRecord(claim);
  if (!record) {
    const isWaiting = isRestored(claim, builder) && !isDeleting(claim) && !isConditionTrue(claim, "Admitted");
    return isWaiting ? wait(context, claim, NO_RECORD) : claim;
  }
  if (isBuiltForIt(claim)) return claim;

  // It counts from now on, whether or not its machine can be seen yet.
  if (!readEntry(getCachedLedger(context), record.id))
    await context.ledger.reserve(record.id, buildCountingEntry(claim), {});
  const machine = toMachine(claim, record.location);
  if (await isConfirmed(context, claim, machine, builder)) return takeOver(context, claim, machine, builder);
  if (!isDeleting(claim)) return wait(context, claim, NOT_FOUND);
  // Disks may be left. They are looked for only where the provider itself would have put them.
  const provider = context.providers.get(claim.spec.providerRef);
  const place = async (): Promise<unknown> => provider && builder.backEnd.place(provider, machine.claim);
  const isExpected = isDeepStrictEqual(await place().catch(() => undefined), record.location);
  return isExpected ? takeOver(context, claim, machine, builder) : claim;
}

async function isConfirmed(
  context: Context,
  claim: MachineClaim,
  machine: Machine,
  builder: Builder,
): Promise<boolean> {
  try {
    return await isPresent(machine, builder);
  } catch (error) {
    await wait(
      context,
      claim,
      `It was restored, and its machine cannot be checked. Trying again: ${getErrorMessage(error)}`,
    );
    throw error;
  }
}

async function isPresent(machine: Machine, { backEnd }: Builder): Promise<boolean> {
  await backEnd.recover?.(machine);
  // With its old status, a back end would take a record that has not been restored yet for an error.
  const claim = { ...machine.claim, status: undefined };
  return (await backEnd.observe({ ...machine, claim })).state !== "absent";
}

/** Only a provider adds these, and never to a new claim. */
function isRestored(claim: MachineClaim, builder: Builder): boolean {
  return hasFinalizer(claim, finalizerOf(builder)) || claim.metadata.annotations?.[MACHINE_ANNOTATION] !== undefined;
}

/** The record comes last, so that an adoption that was cut off is done again. */
async function takeOver(
  context: Context,
  claim: MachineClaim,
  machine: Machine,
  builder: Builder,
): Promise<MachineClaim> {
  const { host, ledger } = context;
  const [{ kind }, { location }, id] = [builder, machine, machine.claim.metadata.uid ?? ""];
  const { uid = "" } = claim.metadata;
  const conditions = ["Admitted", "Provisioned"].map((type) => ({ type, status: "True" as const, reason: "Adopted" }));
  const summary = { phase: "Pending", reason: "Adopted", message: "Its machine was found again.", conditions } as const;
  const saved = await report(context, claim, summary, { location });
  await reserve(context, machine, kind);
  // Until now it may have been counted under its new UID.
  if (id !== uid) await ledger.release(uid);
  return saveRecord(host, saved, finalizerOf(builder), { id, kind, location });
}

const NOT_FOUND =
  "It was restored, and its machine has not been found. None is built. Restore the provider's namespace and the machine, or delete this claim.";
const NO_RECORD = `It was restored or copied, and no machine is known under its name. None is built. Restore the provider's namespace, or create the claim without its finalizer and the annotation ${MACHINE_ANNOTATION}.`;

/** Building might make a second machine, and failing would have the first one destroyed. */
async function wait(context: Context, claim: MachineClaim, message: string): Promise<undefined> {
  await report(context, claim, { phase: "Pending", reason: "Restored", message });
  return undefined;
}

async function refuseName(context: Context, claim: MachineClaim): Promise<undefined> {
  const message = "The machine of an earlier, different claim has this name. Choose another, or wait until it is gone.";
  await refuse(context, claim, { reason: "NameTaken", message });
  return undefined;
}
