import {
  Controller,
  type ControllerMetrics,
  type Informer,
  type Ledger,
  type Log,
  type ReconcileResult,
} from "@nodeyard/kube";
import { type ConfigMap, toKey } from "@nodeyard/types";
import { ignoreLedgerError } from "./ledger.ts";

const RECHECK_MS = 2000;

interface Dependencies {
  ledger: Ledger;
  ledgers: Informer<ConfigMap>;
  log: Log;
  metrics: ControllerMetrics;
}

/** Completes the ledger after a deletion or a restore. While it is refused or full this retries, so that the pools recover. */
export function runLedgerController(
  { ledger, ledgers, log, metrics }: Dependencies,
  signal: AbortSignal,
): Promise<void> {
  let loggedReason: string | undefined;
  const reconcile = async (): Promise<ReconcileResult> => {
    if (ledger.problem || !ledger.isComplete(ledgers.get(toKey(ledger.ref))))
      await ledger.check().catch(ignoreLedgerError);
    const { problem } = ledger;
    if (problem && problem.reason !== loggedReason) log.error({ detail: problem.message }, "cannot write the ledger");
    loggedReason = problem?.reason;
    return problem && { afterMs: RECHECK_MS };
  };
  const controller = new Controller({ name: "ledger", log, metrics, reconcile });
  ledger.onProblemChange(() => controller.enqueue("ledger"));
  controller.enqueue("ledger");
  return controller.watch(ledgers, () => ["ledger"]).run(signal);
}
