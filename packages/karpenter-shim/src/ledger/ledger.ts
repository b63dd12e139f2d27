// Keeps the shim's ledger complete after a deletion or a restore, and tells when it cannot be written.
import { type Client, Controller, Ledger, LedgerError, type ReconcileResult, type Reservation } from "@nodeyard/kube";
import { getChargedResources, isRefused, MachineClaims, NodeyardLabel, toKey } from "@nodeyard/types";
import type { Context } from "../informers.ts";
import { getAnnotation } from "../machines/claim.ts";
import type { NotReadyReason } from "../not-ready-reason.ts";
import type { Settings } from "../settings.ts";
import { buildReservation } from "./reservation.ts";

const RECHECK_MS = 2000;

export function openLedger(host: Client, settings: Settings): Ledger {
  const scope = { namespace: settings.claimNamespace, labelSelector: `${NodeyardLabel.tenant}=${settings.tenant}` };
  // The known entries cover a launch that has no claim yet, and the token and Secret of a claim that has just gone.
  const findEntries = async (known: ReadonlyMap<string, Reservation>): Promise<Map<string, Reservation>> => {
    const entries = new Map(known);
    for await (const { items } of host.listPages(MachineClaims, { ...scope, pageSize: 200 })) {
      for (const claim of items.filter((each) => getAnnotation(each, "capacity") && !isRefused(each))) {
        entries.set(claim.metadata.name, buildReservation(settings, claim.spec.pool, getChargedResources(claim)));
      }
    }
    return entries;
  };
  return new Ledger(host, settings.ledger, { findEntries });
}

/** While the ledger is refused or full, it tries again, so that the pools recover by themselves. */
export function repairLedger({ ledger, ledgers, log, metrics }: Context, signal: AbortSignal): Promise<void> {
  let logged: string | undefined;
  const reconcile = async (): Promise<ReconcileResult> => {
    try {
      if (ledger.problem || !ledger.isComplete(ledgers.get(toKey(ledger.ref)))) await ledger.check();
    } catch (error) {
      if (!(error instanceof LedgerError)) throw error;
    }
    const { problem } = ledger;
    if (problem && problem.reason !== logged) log.error({ detail: problem.message }, "cannot write the ledger");
    logged = problem?.reason;
    return problem && { afterMs: RECHECK_MS };
  };
  const controller = new Controller({ name: "ledger", log, metrics, reconcile });
  ledger.onProblemChange(() => controller.enqueue("ledger"));
  controller.enqueue("ledger");
  return controller.watch(ledgers, () => ["ledger"]).run(signal);
}

/** What holds up every pool, in words for the tenant. */
export function getLedgerNotReadyReason({ problem }: Ledger): NotReadyReason | undefined {
  return problem && { reason: problem.reason, message: `No machine can be added. ${problem.publicMessage}` };
}

/** For work that may go on without the ledger. `repairLedger` reports the refusal. */
export function ignoreLedgerError(error: unknown): void {
  if (!(error instanceof LedgerError)) throw error;
}
