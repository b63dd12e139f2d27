import { Controller, saveStatus } from "@nodeyard/kube";
import { computeStage, isConditionTrue, type MachineClaim, MachineClaims, toKey } from "@nodeyard/types";
import type { Context } from "../context.ts";
import { findOwner } from "./rebuild-ledger.ts";

/** A stage that passes sooner costs no write. */
const DEBOUNCE_MS = 2000;

/** Saves the stages that come with no other change of status. It calls no back end, and shares no worker with a launch. */
export function createStageController(context: Context): Controller {
  const { host, claims, log, metrics } = context;
  const reconcile = async (key: string): Promise<void> => {
    const claim = claims.get(key);
    if (claim && needsStageWrite(claim, Date.now()) && findOwner(context, claim))
      await saveStatus(host, MachineClaims, claim, computeStage(claim, Date.now()));
  };
  const controller: Controller = new Controller({ name: "stages", log, metrics, workers: 2, reconcile });
  return controller.watch(claims, (claim) => {
    if (needsStageWrite(claim, Date.now())) controller.enqueue(toKey(claim.metadata), DEBOUNCE_MS);
    return [];
  });
}

/** Not while the claim is being admitted or built, when a write would conflict with that work's own. */
export function needsStageWrite(claim: MachineClaim, nowMs: number): boolean {
  const { stage, stageSince } = computeStage(claim, nowMs);
  if (stage === claim.status?.stage && stageSince === claim.status.stageSince) return false;
  return isConditionTrue(claim, "Provisioned") || claim.status?.phase === "Failed";
}
