// Which machine a claim may adopt after a restore.
import { hasFinalizer } from "@nodeyard/kube";
import {
  type BackEndKind,
  getMachineId,
  hasOwnRecord,
  isConditionTrue,
  isDeleting,
  isRefused,
  MACHINE_ANNOTATION,
  type MachineClaim,
} from "@nodeyard/types";
import type { Machine } from "../back-end.ts";
import { getFinalizerName } from "./finalizer.ts";

/**
 * - `saveRecord`: the machine is the claim's own, and only the annotation is missing.
 * - `adoptIfPresent`: the claim was admitted before, but its status does not say so. Without a machine, it is admitted again.
 * - `adoptIfConfirmed`: the machine was built under another UID. Without a machine, the claim is never built.
 * - `adopt`: the claim is being deleted, and takes along whatever is left of the machine.
 * - `ignore` and `refuse`: the machine is that of a different claim with the same name.
 */
export type AdoptionAction = "saveRecord" | "adoptIfPresent" | "adoptIfConfirmed" | "adopt" | "ignore" | "refuse";

/** Also true for a new claim, since a backup that was taken before its admission looks the same. */
export function canAdopt(claim: MachineClaim): boolean {
  if (isRefused(claim)) return false;
  return !hasOwnRecord(claim) || !isConditionTrue(claim, hasOriginalUid(claim) ? "Admitted" : "Provisioned");
}

/** Whether the claim still has the UID that its machine is built for. */
export function hasOriginalUid(claim: MachineClaim): boolean {
  return getMachineId(claim) === claim.metadata.uid;
}

/** A listed machine may not know all of these. */
function isSameRequest(built: MachineClaim["spec"], wanted: MachineClaim["spec"]): boolean {
  return (["tenant", "pool", "providerRef", "typeRef"] as const).every((key) => ["", wanted[key]].includes(built[key]));
}

/** Only a provider adds these, and never to a new claim. */
export function isRestored(claim: MachineClaim, owner: { kind: BackEndKind }): boolean {
  return hasFinalizer(claim, getFinalizerName(owner)) || claim.metadata.annotations?.[MACHINE_ANNOTATION] !== undefined;
}

export function isRecordedMachine(claim: MachineClaim, machine: Machine): boolean {
  return machine.claim.metadata.uid === getMachineId(claim);
}

/** Among machines with the claim's name. A claim whose record names one machine gets no other. */
export function selectMachine(claim: MachineClaim, sameName: Machine[]): Machine | undefined {
  return sameName.find((each) => isRecordedMachine(claim, each)) ?? (hasOriginalUid(claim) ? sameName[0] : undefined);
}

export function decideAdoption(claim: MachineClaim, found: Machine): AdoptionAction {
  const isAdmitted = isConditionTrue(claim, "Admitted");
  if (found.claim.metadata.uid === claim.metadata.uid) return isAdmitted ? "saveRecord" : "adoptIfPresent";
  if (!isSameRequest(found.claim.spec, claim.spec)) return isDeleting(claim) || isAdmitted ? "ignore" : "refuse";
  return isDeleting(claim) ? "adopt" : "adoptIfConfirmed";
}
