// Whether a machine without a claim may be destroyed. A claim that is merely missing may yet be restored.
import {
  type ConfigMap,
  getMachineId,
  GROUP,
  isDeleting,
  isRefused,
  type MachineClaim,
  type NodeProvider,
  readRecord,
  toKey,
} from "@nodeyard/types";
import type { Machine } from "../back-end.ts";
import { isStamped } from "../claims/reservation.ts";

/** On a NodeProvider: the IDs of machines without a claim that the operator wants destroyed. */
export const DESTROY_ANNOTATION = `${GROUP}/destroy`;

const MAX_SEEN_DELETIONS = 5000;

/** The latest claims that this leader saw being deleted. */
export class SeenDeletions {
  private readonly keys = new Set<string>();

  /** A claim that vanishes without a deletion timestamp, as in a restore of etcd, was not deleted. */
  observe({ before, after }: { before?: MachineClaim; after?: MachineClaim }): void {
    if (before && !after && isDeleting(before)) this.keys.add(`${toKey(before.metadata)}/${getMachineId(before)}`);
    if (this.keys.size > MAX_SEEN_DELETIONS) this.keys.delete(this.keys.values().next().value ?? "");
  }

  has({ claim: { metadata } }: Machine): boolean {
    return this.keys.has(`${toKey(metadata)}/${metadata.uid}`);
  }
}

export interface Evidence {
  deletions: SeenDeletions;
  provider: NodeProvider | undefined;
  cachedLedger: ConfigMap | undefined;
  /** A live read: once etcd has been restored, the cache has entries whose claims nobody deleted. */
  readLedger: () => Promise<ConfigMap | undefined>;
}

/** Call it after the live read of the claim, so that the ledger is read last. */
export async function shouldDestroy(machine: Machine, evidence: Evidence): Promise<boolean> {
  const { deletions, provider, cachedLedger, readLedger } = evidence;
  const { uid: id = "" } = machine.claim.metadata;
  if (deletions.has(machine) || listIdsToDestroy(provider).includes(id)) return true;
  return isStamped(cachedLedger, id) && isStamped(await readLedger(), id);
}

export function listIdsToDestroy(provider: NodeProvider | undefined): string[] {
  return provider?.metadata.annotations?.[DESTROY_ANNOTATION]?.split(/[\s,]+/) ?? [];
}

/** A claim of the machine's name that has no record yet may still adopt it. */
export function isProtectedBy(claim: MachineClaim | undefined, id: string): boolean {
  return claim !== undefined && !isRefused(claim) && (readRecord(claim)?.id ?? id) === id;
}
