import { saveStatus } from "@nodeyard/kube";
import {
  buildStatus,
  type CommonStatus,
  computeStage,
  type MachineClaim,
  MachineClaims,
  type StatusUpdate,
} from "@nodeyard/types";
import type { Context } from "../context.ts";

export type StatusDetails = Omit<NonNullable<MachineClaim["status"]>, keyof CommonStatus>;

/** Saves a claim's status. A new reason is also logged, and a failure is also an Event. */
export async function updateStatus(
  { host, events, log }: Context,
  claim: MachineClaim,
  summary: StatusUpdate,
  details: StatusDetails = {},
): Promise<MachineClaim> {
  const { phase, reason, message } = summary;
  const isNew = reason !== claim.status?.reason;
  const status = { ...claim.status, ...buildStatus(claim, summary), ...details };
  // The stage shares a write that is due anyway. A change to it alone is the stage controller's.
  const stage = isNew || !status.stage ? computeStage({ ...claim, status }, Date.now()) : {};
  const saved = await saveStatus(host, MachineClaims, claim, { ...status, ...stage });
  if (isNew) {
    const { namespace, name } = claim.metadata;
    log[phase === "Failed" ? "warn" : "info"]({ namespace, claim: name, phase, reason }, "claim changed");
    if (phase === "Failed") await events.record(MachineClaims, saved, { type: "Warning", reason, message });
  }
  return saved;
}
