// The annotation in which a claim records its machine. A backup tool keeps that, but not the UID, and often not the status.
import * as z from "zod";
import { backEndKindSchema } from "./back-end-kind.ts";
import { parseJson } from "./json.ts";
import { GROUP } from "./label-keys.ts";
import { toKey } from "./objects.ts";
import type { MachineClaim } from "./resources/machine-claim.ts";

export const MACHINE_ANNOTATION = `${GROUP}/machine`;

const recordSchema = z.object({
  /** The UID of the claim that the machine was built for. It marks the machine, and is its key in the ledger. */
  id: z.guid(),
  /** The claim that the record was written on. Under another UID it was restored, and under another key copied. */
  claimUid: z.string(),
  claimKey: z.string(),
  kind: backEndKindSchema,
  location: z.record(z.string(), z.string()),
  /** The claim's `status.cost`. */
  cost: z.number().min(0).optional(),
});
export type MachineRecord = z.infer<typeof recordSchema>;

const records = new WeakMap<MachineClaim, MachineRecord | undefined>();

/** Whoever creates a claim can write one, so a restored record is trusted only when the back end confirms it. */
export function readRecord(claim: MachineClaim): MachineRecord | undefined {
  if (!records.has(claim)) records.set(claim, parseRecord(claim));
  return records.get(claim);
}

function parseRecord({ metadata }: MachineClaim): MachineRecord | undefined {
  const record = parseJson(metadata.annotations?.[MACHINE_ANNOTATION] ?? "null", recordSchema.nullable());
  return record?.claimKey === toKey(metadata) ? record : undefined;
}

/** Whether a provider wrote the record on this very object. */
export function hasOwnRecord(claim: MachineClaim): boolean {
  return readRecord(claim)?.claimUid === claim.metadata.uid;
}

export function getMachineId(claim: MachineClaim): string {
  return readRecord(claim)?.id ?? claim.metadata.uid ?? "";
}
