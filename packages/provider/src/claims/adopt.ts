// Gives a claim the machine that was built for it before a restore, whatever happened to its UID, its status and the ledger.
import { isDeepStrictEqual } from "node:util";
import { LedgerError } from "@nodeyard/kube";
import {
  getErrorMessage,
  isConditionTrue,
  isDeleting,
  MACHINE_ANNOTATION,
  type MachineClaim,
  readRecord,
  toKey,
} from "@nodeyard/types";
import { type Machine, PermanentFailure } from "../back-end.ts";
import type { Context, NamedBackEnd } from "../context.ts";
import { recordUnknownMachines } from "../unknown-machines.ts";
import { refuse } from "./admit.ts";
import { decideAdoption, hasOriginalUid, isRecordedMachine, isRestored, selectMachine } from "./adoption-rules.ts";
import { getFinalizerName } from "./finalizer.ts";
import { findClaimPrice } from "./price.ts";
import { saveRecord, toMachine } from "./record.ts";
import { buildCountingEntry, findMachinesByName, getCachedLedger, readEntry, reserve } from "./reservation.ts";
import { updateStatus } from "./status.ts";

/** Returns the claim to continue with, or nothing if it must wait or was refused. */
export async function adopt(
  context: Context,
  claim: MachineClaim,
  owner: NamedBackEnd,
): Promise<MachineClaim | undefined> {
  const known = await findMachine(context, claim, owner);
  if (!known) return adoptByRecord(context, claim, owner);
  const { uid: id = "" } = known.claim.metadata;
  const machine = toMachine(claim, known.location, id);
  switch (decideAdoption(claim, known)) {
    case "saveRecord":
      return saveRecord(context.host, claim, getFinalizerName(owner), {
        id,
        kind: owner.kind,
        location: known.location,
      });
    case "adoptIfPresent":
      return (await isPresent(machine, owner)) ? takeOver(context, claim, machine, owner) : claim;
    case "adoptIfConfirmed":
      if (await isConfirmed(context, claim, machine, owner)) return takeOver(context, claim, machine, owner);
      return isRestored(claim, owner) ? reportWaiting(context, claim, NOT_FOUND) : refuseNameTaken(context, claim);
    case "adopt":
      return takeOver(context, claim, machine, owner);
    case "ignore":
      return claim;
    case "refuse":
      return refuseNameTaken(context, claim);
  }
}

/** Looks only in what the provider can trust: its ledger, and its back end's list. */
async function findMachine(context: Context, claim: MachineClaim, owner: NamedBackEnd): Promise<Machine | undefined> {
  const inLedger = findMachinesByName(getCachedLedger(context), claim).find((each) => isRecordedMachine(claim, each));
  if (inLedger) return inLedger;
  const location = claim.status?.location;
  if (location && !readRecord(claim) && !owner.backEnd.list) return { claim, location };

  const provider = context.providers.get(claim.spec.providerRef);
  // Admission hits the same failure, and refuses the claim with it.
  const listed = await (provider && recordUnknownMachines(context, provider))?.catch((error: unknown) =>
    error instanceof PermanentFailure || error instanceof LedgerError ? [] : Promise.reject(error),
  );
  const sameName = [
    ...(listed ?? []).filter((machine) => toKey(machine.claim.metadata) === toKey(claim.metadata)),
    ...findMachinesByName(getCachedLedger(context), claim),
  ];
  return selectMachine(claim, sameName);
}

async function adoptByRecord(
  context: Context,
  claim: MachineClaim,
  owner: NamedBackEnd,
): Promise<MachineClaim | undefined> {
  const record = readRecord(claim);
  if (!record) {
    const isWaiting = isRestored(claim, owner) && !isDeleting(claim) && !isConditionTrue(claim, "Admitted");
    return isWaiting ? reportWaiting(context, claim, NO_RECORD) : claim;
  }
  if (hasOriginalUid(claim)) return claim;

  // It counts from now on, whether or not its machine can be seen yet.
  if (!readEntry(getCachedLedger(context), record.id))
    await context.ledger.reserve(record.id, buildCountingEntry(claim), {});
  const machine = toMachine(claim, record.location);
  if (await isConfirmed(context, claim, machine, owner)) return takeOver(context, claim, machine, owner);
  if (!isDeleting(claim)) return reportWaiting(context, claim, NOT_FOUND);
  // Disks may be left. They are looked for only where the provider itself would have put them.
  const provider = context.providers.get(claim.spec.providerRef);
  const place = async (): Promise<unknown> => provider && owner.backEnd.place(provider, machine.claim);
  const isExpected = isDeepStrictEqual(await place().catch(() => undefined), record.location);
  return isExpected ? takeOver(context, claim, machine, owner) : claim;
}

async function isConfirmed(
  context: Context,
  claim: MachineClaim,
  machine: Machine,
  owner: NamedBackEnd,
): Promise<boolean> {
  try {
    return await isPresent(machine, owner);
  } catch (error) {
    await reportWaiting(
      context,
      claim,
      `It was restored, and its machine cannot be checked. Trying again: ${getErrorMessage(error)}`,
    );
    throw error;
  }
}

async function isPresent(machine: Machine, { backEnd }: NamedBackEnd): Promise<boolean> {
  await backEnd.recover?.(machine);
  // With its old status, a back end would take a record that has not been restored yet for an error.
  const claim = { ...machine.claim, status: undefined };
  return (await backEnd.observe({ ...machine, claim })).state !== "absent";
}

/** The record comes last, so that an adoption that was interrupted is repeated. */
async function takeOver(
  context: Context,
  claim: MachineClaim,
  machine: Machine,
  owner: NamedBackEnd,
): Promise<MachineClaim> {
  const { host, ledger } = context;
  const [{ kind }, { location }, id] = [owner, machine, machine.claim.metadata.uid ?? ""];
  const { uid = "" } = claim.metadata;
  const conditions = ["Admitted", "Provisioned"].map((type) => ({ type, status: "True" as const, reason: "Adopted" }));
  const summary = { phase: "Pending", reason: "Adopted", message: "Its machine was found again.", conditions } as const;
  const cost = await findClaimPrice(context, claim, owner);
  const saved = await updateStatus(context, claim, summary, { location, cost });
  await reserve(context, machine, kind);
  // Until now it may have been counted under its new UID.
  if (id !== uid) await ledger.release(uid);
  return saveRecord(host, saved, getFinalizerName(owner), { id, kind, location });
}

const NOT_FOUND =
  "It was restored, and its machine has not been found. None is built. Restore the provider's namespace and the machine, or delete this claim.";
const NO_RECORD = `It was restored or copied, and no machine is known under its name. None is built. Restore the provider's namespace, or create the claim without its finalizer and the annotation ${MACHINE_ANNOTATION}.`;

/** Building might make a second machine, and failing would have the first one destroyed. */
async function reportWaiting(context: Context, claim: MachineClaim, message: string): Promise<undefined> {
  await updateStatus(context, claim, { phase: "Pending", reason: "Restored", message });
  return undefined;
}

async function refuseNameTaken(context: Context, claim: MachineClaim): Promise<undefined> {
  const message = "The machine of an earlier, different claim has this name. Choose another, or wait until it is gone.";
  await refuse(context, claim, { reason: "NameTaken", message });
  return undefined;
}
