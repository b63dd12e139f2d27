import { Controller, type ReconcileResult } from "@nodeyard/kube";
import {
  type ConfigMap,
  ConfigMaps,
  GROUP,
  isDeleting,
  isRefused,
  type MachineClaim,
  MachineClaims,
  type NodeProvider,
  toKey,
} from "@nodeyard/types";
import { getMachineId, readRecord } from "../claims/record.ts";
import { getCachedLedger, isStamped, readEntry, restoreMachine } from "../claims/reservation.ts";
import type { Context } from "../context.ts";

/** On a NodeProvider: the IDs of machines without a claim that the operator wants destroyed. */
export const DESTROY_ANNOTATION = `${GROUP}/destroy`;

const MAX_REMEMBERED_DELETIONS = 5000;

function listIdsToDestroy(provider: NodeProvider | undefined): string[] {
  return provider?.metadata.annotations?.[DESTROY_ANNOTATION]?.split(/[\s,]+/) ?? [];
}

/**
 * Destroys the machines of claims that are known to have been deleted: someone removed the finalizer, or a former
 * leader's build landed after the destroy. A claim that is merely missing may yet be restored.
 */
export function createGarbageCollector(context: Context, term: AbortSignal): Controller {
  const { claims, providers, ledgers, log, metrics } = context;
  const deleted = new Set<string>();
  const unsubscribe = claims.onChange(({ key, before, after }) => {
    if (before && !after && isDeleting(before)) deleted.add(`${key}/${getMachineId(before)}`);
    if (deleted.size > MAX_REMEMBERED_DELETIONS) deleted.delete(deleted.values().next().value ?? "");
  });
  term.addEventListener("abort", unsubscribe);
  const isUnclaimed = (id: string): boolean => claims.byIndex("machine", id).length === 0;
  const reconcile = async (id: string): Promise<ReconcileResult> =>
    isUnclaimed(id) ? collectMachine(context, id, deleted) : undefined;
  const listUnclaimedIds = ({ data = {} }: ConfigMap): string[] => Object.keys(data).filter(isUnclaimed);
  // A claim that goes may have protected a machine with another ID, so all entries are looked at.
  return new Controller({ name: "sweep", log, metrics, reconcile, resyncMs: 60_000 })
    .watch(claims, (claim) => (isUnclaimed(getMachineId(claim)) ? ledgers.list().flatMap(listUnclaimedIds) : []))
    .watch(ledgers, listUnclaimedIds)
    .watch(providers, listIdsToDestroy);
}

async function collectMachine(context: Context, id: string, deleted: Set<string>): Promise<ReconcileResult> {
  const { host, providers, ledger, backEnds, log } = context;
  const entry = readEntry(getCachedLedger(context), id);
  if (!entry) return;
  if (!entry.note) return ledger.release(id).then(() => undefined);
  const backEnd = backEnds[entry.note.kind];
  if (!backEnd) return;

  const machine = restoreMachine(id, entry, entry.note);
  const key = toKey(machine.claim.metadata);
  if (isProtectedBy(await host.get(MachineClaims, machine.claim.metadata), id)) return { afterMs: 5000 };
  const isUnwanted =
    deleted.has(`${key}/${id}`) ||
    listIdsToDestroy(providers.get(machine.claim.spec.providerRef)).includes(id) ||
    // Read live, and after the claim: once etcd has been restored, the cache has entries whose claims nobody deleted.
    (isStamped(getCachedLedger(context), id) && isStamped(await host.get(ConfigMaps, ledger.ref), id));
  if (!isUnwanted && (await backEnd.observe(machine)).state !== "absent") return;
  if (isUnwanted && (await backEnd.destroy(machine)) === "going") {
    log.warn({ claim: key }, "destroying a machine whose claim has gone");
    return { afterMs: 2000 };
  }
  if (!isUnwanted) log.warn({ claim: key, id }, "forgetting a machine that has no claim and cannot be found");
  await ledger.release(id);
  return undefined;
}

/** A claim of the machine's name that has no record yet may still adopt it. */
function isProtectedBy(claim: MachineClaim | undefined, id: string): boolean {
  return claim !== undefined && !isRefused(claim) && (readRecord(claim)?.id ?? id) === id;
}
