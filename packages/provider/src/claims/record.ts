// Writes the annotation in which a claim records its machine.
import { type Client, hasFinalizer, NO_MANAGED_FIELDS } from "@nodeyard/kube";
import {
  getMachineId,
  isDeleting,
  MACHINE_ANNOTATION,
  type MachineClaim,
  MachineClaims,
  type MachineRecord,
  toKey,
} from "@nodeyard/types";
import type { Location, Machine } from "../back-end.ts";

/** A back end always sees the UID that the machine was built for, so it need know nothing of restores. */
export function toMachine(claim: MachineClaim, location: Location, uid = getMachineId(claim)): Machine {
  return { claim: uid === claim.metadata.uid ? claim : { ...claim, metadata: { ...claim.metadata, uid } }, location };
}

/** One write with the finalizer, so that a backup has both or neither. */
export async function saveRecord(
  host: Client,
  claim: MachineClaim,
  finalizer: string,
  { id, kind, location, cost = claim.status?.cost }: Omit<MachineRecord, "claimUid" | "claimKey">,
): Promise<MachineClaim> {
  const { uid: claimUid = "", resourceVersion, finalizers: current = [], annotations } = claim.metadata;
  const text = JSON.stringify({ id, claimUid, claimKey: toKey(claim.metadata), kind, location, cost });
  const keepsFinalizers = hasFinalizer(claim, finalizer) || isDeleting(claim);
  if (keepsFinalizers && annotations?.[MACHINE_ANNOTATION] === text) return claim;
  const finalizers = keepsFinalizers ? current : [...current, finalizer];
  return host.patch(MachineClaims, claim.metadata, {
    metadata: { resourceVersion, finalizers, annotations: { [MACHINE_ANNOTATION]: text }, ...NO_MANAGED_FIELDS },
  });
}
