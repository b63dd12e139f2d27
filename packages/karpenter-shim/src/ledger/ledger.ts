// The ConfigMap that holds the pools' limits, with one entry for each machine.
import { getAnnotation } from "@nodeyard/auto-nodes/pools";
import { type Client, Ledger, LedgerError, type Reservation } from "@nodeyard/kube";
import {
  type ConfigMap,
  getChargedResources,
  isRefused,
  type MachineClaim,
  MachineClaims,
  NodeyardLabel,
} from "@nodeyard/types";
import type { Lister } from "../informers.ts";
import type { NotReadyReason } from "../not-ready-reason.ts";
import type { Settings } from "../settings.ts";
import { buildReservation, isReserved } from "./reservation.ts";

export function openLedger(host: Client, settings: Settings): Ledger {
  const scope = { namespace: settings.claimNamespace, labelSelector: `${NodeyardLabel.tenant}=${settings.tenant}` };
  // The known entries cover a launch that has no claim yet, and the token and Secret of a claim that has just gone.
  const findEntries = async (known: ReadonlyMap<string, Reservation>): Promise<Map<string, Reservation>> => {
    const entries = new Map(known);
    for await (const { items } of host.listPages(MachineClaims, { ...scope, pageSize: 200 })) {
      for (const claim of items.filter(needsReservation)) {
        entries.set(claim.metadata.name, buildReservation(settings, claim.spec.pool, getChargedResources(claim)));
      }
    }
    return entries;
  };
  return new Ledger(host, settings.ledger, { findEntries });
}

interface Dependencies {
  host: Client;
  settings: Settings;
  ledger: Pick<Ledger, "reserve">;
  ledgers: Lister<ConfigMap>;
}

/** If the ledger was deleted, the machines that exist must still count against the limits. */
export async function ensureReservation(
  { host, settings, ledger, ledgers }: Dependencies,
  cached: MachineClaim,
): Promise<void> {
  if (isReserved(ledgers, settings, cached.metadata.name) || !needsReservation(cached)) return;
  const claim = await host.get(MachineClaims, cached.metadata);
  if (!claim || isRefused(claim)) return;
  const reservation = buildReservation(settings, claim.spec.pool, getChargedResources(claim));
  await ledger.reserve(claim.metadata.name, reservation, {}).catch(ignoreLedgerError);
}

/** A claim without the annotation was not created by a shim. */
function needsReservation(claim: MachineClaim): boolean {
  return Boolean(getAnnotation(claim, "capacity")) && !isRefused(claim);
}

/** A ledger that cannot be written blocks every pool. */
export function getLedgerNotReadyReason({ problem }: Pick<Ledger, "problem">): NotReadyReason | undefined {
  return problem && { reason: problem.reason, message: `No machine can be added. ${problem.publicMessage}` };
}

/** For work that may go on without the ledger. The ledger controller reports the refusal. */
export function ignoreLedgerError(error: unknown): void {
  if (!(error instanceof LedgerError)) throw error;
}
