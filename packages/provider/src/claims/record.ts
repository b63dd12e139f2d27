// The annotation in which a claim records its machine. A backup tool keeps that, but not the UID, and often not the status.
import { type Client, hasFinalizer } from "@nodeyard/kube";
import { BACK_END_KINDS, GROUP, isDeleting, type MachineClaim, MachineClaims, toKey } from "@nodeyard/types";
import * as z from "zod";
import type { Location, Machine } from "../back-end.ts";

export const MACHINE_ANNOTATION = `${GROUP}/machine`;

const recordSchema = z.object({
  /** The UID of the claim that the machine was built for. It marks the machine, and is its key in the ledger. */
  id: z.guid(),
  /** The claim that the record was written on. Under another UID it was restored, and under another key copied. */
  claimUid: z.string(),
  claimKey: z.string(),
  kind: z.enum(BACK_END_KINDS),
  location: z.record(z.string(), z.string()),
});
export type MachineRecord = z.infer<typeof recordSchema>;

const records = new WeakMap<MachineClaim, MachineRecord | undefined>();

/** Whoever creates a claim can write one, so a restored record is trusted only when the back end confirms it. */
export function readRecord(claim: MachineClaim): MachineRecord | undefined {
  if (!records.has(claim)) records.set(claim, parseRecord(claim));
  return records.get(claim);
}

function parseRecord({ metadata }: MachineClaim): MachineRecord | undefined {
  const text = metadata.annotations?.[MACHINE_ANNOTATION];
  if (text === undefined) return undefined;
  try {
    const record = recordSchema.parse(JSON.parse(text));
    return record.claimKey === toKey(metadata) ? record : undefined;
  } catch {
    return undefined;
  }
}

/** Whether a provider wrote the record on this very object. */
export function hasOwnRecord(claim: MachineClaim): boolean {
  return readRecord(claim)?.claimUid === claim.metadata.uid;
}

export function getMachineId(claim: MachineClaim): string {
  return readRecord(claim)?.id ?? claim.metadata.uid ?? "";
}

/** A back end always sees the UID that the machine was built for, so it need know nothing of restores. */
export function toMachine(claim: MachineClaim, location: Location, uid = getMachineId(claim)): Machine {
  return { claim: uid === claim.metadata.uid ? claim : { ...claim, metadata: { ...claim.metadata, uid } }, location };
}

/** One write with the finalizer, so that a backup has both or neither. */
export async function saveRecord(
  host: Client,
  claim: MachineClaim,
  finalizer: string,
  { id, kind, location }: Pick<MachineRecord, "id" | "kind" | "location">,
): Promise<MachineClaim> {
  const { uid: claimUid = "", resourceVersion, finalizers: current = [], annotations } = claim.metadata;
  const text = JSON.stringify({ id, claimUid, claimKey: toKey(claim.metadata), kind, location });
  const keepsFinalizers = hasFinalizer(claim, finalizer) || isDeleting(claim);
  if (keepsFinalizers && annotations?.[MACHINE_ANNOTATION] === text) return claim;
  const finalizers = keepsFinalizers ? current : [...current, finalizer];
  return host.patch(MachineClaims, claim.metadata, {
    metadata: { resourceVersion, finalizers, annotations: { [MACHINE_ANNOTATION]: text } },
  });
}
