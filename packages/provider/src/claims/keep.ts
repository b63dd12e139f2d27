// A failed machine that its pool keeps for a look. As with a drain, the provider enforces the deadline.
import type { ReconcileResult } from "@nodeyard/kube";
import {
  ClaimAnnotation,
  findCondition,
  formatTimestamp,
  getKeepDeadline,
  isBeingDestroyed,
  type MachineClaim,
  type StatusUpdate,
} from "@nodeyard/types";
import type { Machine, Observation } from "../back-end.ts";
import type { Context, NamedBackEnd } from "../context.ts";
import { describeSkip } from "./drain.ts";
import { toMachine } from "./record.ts";
import { updateStatus } from "./status.ts";

const KEEP_POLL_MS = 60_000;

/** When to check again, or nothing if the machine may be destroyed now. */
export async function checkKeep(
  context: Context,
  { claim, location }: Machine,
  { backEnd }: NamedBackEnd,
): Promise<ReconcileResult> {
  const deadline = getKeepDeadline(claim);
  if (deadline === undefined || deadline <= Date.now() || isBeingDestroyed(claim)) return undefined;
  const observation = await backEnd.observe(toMachine(claim, location)).catch(() => undefined);
  const summary = buildKeptStatus(claim, deadline, observation);
  if (!summary) return undefined;
  await updateStatus(context, claim, summary, observation?.addresses && { addresses: observation.addresses });
  return { afterMs: Math.min(Math.max(0, deadline - Date.now()), KEEP_POLL_MS) };
}

/** Undefined if there is nothing to look at, or if the machine would hold up the drain of its host. */
export function buildKeptStatus(
  claim: MachineClaim,
  deadline: number,
  observation: Observation | undefined,
): StatusUpdate | undefined {
  if (observation?.state === "absent" || observation?.isEvacuating) return undefined;
  const reason = claim.metadata.annotations?.[ClaimAnnotation.failure] ?? "Kept";
  const buildError = findCondition(claim, "Provisioned")?.message;
  const cause = (observation?.state === "failed" ? observation.message : buildError) || `It was given up (${reason}).`;
  const until = formatTimestamp(new Date(deadline));
  const message = `The failed machine is kept until ${until}, and counts against its pool's limits. ${cause} ${describeSkip(claim)}`;
  return { phase: "Failed", reason, message };
}
