import { Controller, type ReconcileResult } from "@nodeyard/kube";
import { type ConfigMap, ConfigMaps, getMachineId, MachineClaims, toKey } from "@nodeyard/types";
import { getCachedLedger, readEntry, toLedgerMachine } from "../claims/reservation.ts";
import type { Context } from "../context.ts";
import { recordDestroyed, recordObservation, recordUnclaimed } from "../usage/life-cycle.ts";
import { isProtectedBy, listIdsToDestroy, SeenDeletions, shouldDestroy } from "./evidence.ts";

/**
 * Destroys the machines of claims that are known to have been deleted: someone removed the finalizer, or a former
 * leader's build finished after the destroy.
 */
export function createGarbageCollector(context: Context, term: AbortSignal): Controller {
  const { claims, providers, ledgers, log, metrics } = context;
  const deletions = new SeenDeletions();
  const unsubscribe = claims.onChange((change) => deletions.observe(change));
  term.addEventListener("abort", unsubscribe);
  const isUnclaimed = (id: string): boolean => claims.byIndex("machine", id).length === 0;
  const reconcile = async (id: string): Promise<ReconcileResult> =>
    isUnclaimed(id) ? collectMachine(context, id, deletions) : undefined;
  const listUnclaimedIds = ({ data = {} }: ConfigMap): string[] => Object.keys(data).filter(isUnclaimed);
  // A deleted claim may have protected a machine with another ID, so all entries are queued. The name is a metric label.
  return new Controller({ name: "sweep", log, metrics, reconcile, resyncMs: 60_000 })
    .watch(claims, (claim) => (isUnclaimed(getMachineId(claim)) ? ledgers.list().flatMap(listUnclaimedIds) : []))
    .watch(ledgers, listUnclaimedIds)
    .watch(providers, listIdsToDestroy);
}

async function collectMachine(context: Context, id: string, deletions: SeenDeletions): Promise<ReconcileResult> {
  const { host, providers, ledger, backEnds, log } = context;
  const entry = readEntry(getCachedLedger(context), id);
  if (!entry) return;
  if (!entry.note) return ledger.release(id).then(() => undefined);
  const backEnd = backEnds[entry.note.kind];
  if (!backEnd) return;

  const machine = toLedgerMachine(id, entry, entry.note);
  const key = toKey(machine.claim.metadata);
  if (isProtectedBy(await host.get(MachineClaims, machine.claim.metadata), id)) return { afterMs: 5000 };
  const isUnwanted = await shouldDestroy(machine, {
    deletions,
    provider: providers.get(machine.claim.spec.providerRef),
    cachedLedger: getCachedLedger(context),
    readLedger: () => host.get(ConfigMaps, ledger.ref),
  });
  if (isUnwanted) await recordUnclaimed(context, machine, backEnd);
  else {
    const { state } = await backEnd.observe(machine);
    await recordObservation(context, machine.claim, state);
    if (state !== "absent") return;
  }
  if (isUnwanted && (await backEnd.destroy(machine)) === "going") {
    log.warn({ claim: key }, "destroying a machine whose claim has gone");
    return { afterMs: 2000 };
  }
  if (!isUnwanted) log.warn({ claim: key, id }, "forgetting a machine that has no claim and cannot be found");
  await recordDestroyed(context, machine.claim);
  await ledger.release(id);
  return undefined;
}
