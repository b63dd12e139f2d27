import { type ReconcileResult, setFinalizer } from "@nodeyard/kube";
import { getErrorMessage, getMachineId, type MachineClaim, MachineClaims } from "@nodeyard/types";
import type { Machine } from "../back-end.ts";
import type { Context, NamedBackEnd } from "../context.ts";
import { recordDestroyed } from "../usage/life-cycle.ts";
import { describeDrain, getDrainDeadline } from "./drain.ts";
import { getFinalizerName } from "./finalizer.ts";
import { checkKeep } from "./keep.ts";
import { toMachine } from "./record.ts";
import { updateStatus } from "./status.ts";
import { buildStoppedCondition, failIfStopped } from "./stopped.ts";

/** A machine that fails during its drain is noticed this soon. */
const DRAIN_POLL_MS = 15_000;

/** When to check again, or nothing if the machine may be destroyed now. */
async function checkDrain(context: Context, machine: Machine, { backEnd }: NamedBackEnd): Promise<ReconcileResult> {
  const { claim } = machine;
  const deadline = getDrainDeadline(claim);
  if (deadline === undefined || deadline <= Date.now()) return undefined;
  // A machine that cannot be observed may still be working.
  const observation = await backEnd.observe(toMachine(claim, machine.location)).catch(() => undefined);
  const state = observation && failIfStopped(claim, observation, Date.now()).state;
  if (state === "failed" || state === "absent") return undefined;
  const [message, conditions] = [describeDrain(claim, deadline), buildStoppedCondition(claim, observation)];
  await updateStatus(context, claim, { phase: "Pending", reason: "Draining", message, conditions });
  return { afterMs: Math.min(Math.max(0, deadline - Date.now()), DRAIN_POLL_MS) };
}

export async function destroy(context: Context, claim: MachineClaim, owner: NamedBackEnd): Promise<ReconcileResult> {
  const { host, ledger, log } = context;
  // The location is saved before the build starts, so without one there is nothing to destroy.
  const location = claim.status?.location;
  const draining = location && (await checkDrain(context, { claim, location }, owner));
  if (draining) return draining;
  const kept = location && (await checkKeep(context, { claim, location }, owner));
  if (kept) return kept;
  if (location) await context.bootLogs.captureBeforeDestroy(claim, owner.backEnd);
  try {
    if (location && (await owner.backEnd.destroy(toMachine(claim, location))) === "going") {
      await updateStatus(context, claim, {
        phase: "Pending",
        reason: "Destroying",
        message: "The machine is shutting down.",
      });
      return { afterMs: 2000 };
    }
  } catch (error) {
    const message = `The claim stays until its machine is known to be gone. Trying again: ${getErrorMessage(error)}`;
    await updateStatus(context, claim, { phase: "Pending", reason: "DestroyFailed", message });
    throw error;
  }
  await recordDestroyed(context, claim);
  await ledger.release(getMachineId(claim));
  await setFinalizer(host, MachineClaims, claim, { finalizer: getFinalizerName(owner), isPresent: false });
  log.info({ namespace: claim.metadata.namespace, claim: claim.metadata.name }, "machine gone");
  return undefined;
}
