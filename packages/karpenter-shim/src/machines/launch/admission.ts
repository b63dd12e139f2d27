import { type Client, type EventRecorder, type Informer, type Ledger, type Log, waitForObject } from "@nodeyard/kube";
import { findCondition, isRefused, type MachineClaim, type NodeClaim, NodeClaims, toKey } from "@nodeyard/types";
import type { OfferingBackoffs } from "../../instance-types/backoff.ts";
import { ignoreLedgerError } from "../../ledger/ledger.ts";
import type { ShimMetrics } from "../../metrics.ts";
import { getFailureReason, getOffering } from "../claim.ts";
import { deleteDependents } from "../dependents.ts";
import type { LaunchResult } from "./request.ts";

/** While one of its NodeClaims has no answer, Karpenter does nothing for any pool. A slower provider is assumed to admit. */
const ADMISSION_TIMEOUT_MS = 3000;

interface Dependencies {
  host: Client;
  tenant: Client;
  ledger: Pick<Ledger, "release">;
  claims: Pick<Informer<MachineClaim>, "get" | "onKey">;
  backoffs: OfferingBackoffs;
  events: Pick<EventRecorder, "record">;
  machinesTotal: Pick<ShimMetrics["machinesTotal"], "inc">;
  log: Log;
}

/** Waits for the provider to admit a claim, and cleans up after a refusal. */
export class Admission {
  constructor(private readonly deps: Dependencies) {}

  async wait(created: MachineClaim, nodeClaim: NodeClaim): Promise<LaunchResult> {
    const { claims, backoffs, events, machinesTotal, log } = this.deps;
    const find = (cached: MachineClaim | undefined): MachineClaim | undefined => findAnswered(created, cached);
    const claim = (await waitForObject(claims, toKey(created.metadata), find, ADMISSION_TIMEOUT_MS)) ?? created;
    const { pool, typeRef: type } = claim.spec;
    const fields = { claim: claim.metadata.name, pool, type };
    machinesTotal.inc({ pool, outcome: isRefused(claim) ? "Refused" : "Claimed" });
    if (!isRefused(claim)) {
      log.info(fields, "machine claimed");
      return claim;
    }
    const reason = getFailureReason(claim);
    log.warn({ ...fields, reason, detail: claim.status?.message }, "machine refused");
    backoffs.recordFailure(getOffering(claim), reason, claim.status?.inCatalogue);
    const message = `The provider refused a machine of type ${type} (${reason}).`;
    await Promise.all([
      events.record(NodeClaims, nodeClaim, { type: "Warning", reason: "MachineRefused", message }),
      deleteDependents(this.deps, claim.metadata).catch(ignoreLedgerError),
    ]);
    return { cause: { reason } };
  }
}

/** The cache may still hold an earlier claim of the same name. */
export function findAnswered(created: MachineClaim, cached: MachineClaim | undefined): MachineClaim | undefined {
  return [created, cached].find(
    (claim) =>
      claim &&
      claim.metadata.uid === created.metadata.uid &&
      (findCondition(claim, "Admitted")?.status ?? "Unknown") !== "Unknown",
  );
}
