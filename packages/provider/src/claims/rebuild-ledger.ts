// Restores the entries that are missing from a deleted or outdated ledger.
import { hasFinalizer, type Reservation } from "@nodeyard/kube";
import {
  getErrorMessage,
  getMachineId,
  hasOwnRecord,
  isConditionTrue,
  isRefused,
  type MachineClaim,
  MachineClaims,
  readRecord,
  toKey,
} from "@nodeyard/types";
import { type Context, listBackEnds, type NamedBackEnd } from "../context.ts";
import { getFinalizerName } from "./finalizer.ts";
import { toMachine } from "./record.ts";
import { buildCountingEntry, buildEntry, getCachedLedger, isStamped, reserve } from "./reservation.ts";

/** The back end whose finalizer or record is on the claim, unless another install serves it. */
export function findOwner(context: Context, claim: MachineClaim): NamedBackEnd | undefined {
  const { servedBy = context.install } = context.providers.get(claim.spec.providerRef)?.status ?? {};
  if (servedBy !== context.install) return undefined;
  return listBackEnds(context).find(
    (owner) => hasFinalizer(claim, getFinalizerName(owner)) || owner.kind === readRecord(claim)?.kind,
  );
}

/** The ledger calls it before any capacity check, whenever something other than this process has changed it. */
export async function findEntries(
  context: Context,
  known: ReadonlyMap<string, Reservation>,
): Promise<[string, Reservation][]> {
  return (await context.host.list(MachineClaims)).flatMap((claim): [string, Reservation][] => {
    const owner = findOwner(context, claim);
    if (!owner || isRefused(claim)) return [];
    const id = getMachineId(claim);
    const entry = known.get(id) ?? rebuildEntry(claim, owner);
    return entry ? [[id, entry]] : [];
  });
}

function rebuildEntry(claim: MachineClaim, { kind }: NamedBackEnd): Reservation | undefined {
  const location = claim.status?.location;
  if (hasOwnRecord(claim)) return location && buildEntry(toMachine(claim, location), kind);
  return (location ?? readRecord(claim)) ? buildCountingEntry(claim) : undefined;
}

export function isMissingEntry(context: Context, claim: MachineClaim): boolean {
  return (
    hasOwnRecord(claim) &&
    isConditionTrue(claim, "Admitted") &&
    !isStamped(getCachedLedger(context), getMachineId(claim))
  );
}

/** Never rejects: a ledger that is full or refused must not keep a machine from being observed or destroyed. */
export async function restoreEntry(context: Context, cached: MachineClaim, { kind }: NamedBackEnd): Promise<void> {
  if (!isMissingEntry(context, cached)) return;
  try {
    // The cache may hold a claim that has since been deleted, or lost in a restore of etcd.
    const claim = await context.host.get(MachineClaims, cached.metadata);
    const location = claim?.status?.location;
    if (location && hasOwnRecord(claim)) await reserve(context, toMachine(claim, location), kind);
  } catch (error) {
    context.log.warn({ claim: toKey(cached.metadata), error: getErrorMessage(error) }, "cannot restore a ledger entry");
  }
}
