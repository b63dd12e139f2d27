import {
  findCondition,
  isConditionTrue,
  isDeleting,
  type MachineClaim,
  type NodeClaim,
  NodeClaims,
} from "@nodeyard/types";
import type { Context } from "../../informers.ts";
import { getFailureReason, getOffering } from "../claim.ts";
import { computeDrainTimeout, deleteAfterDrain, deleteDrained } from "../drain.ts";
import type { Deadline } from "../phase.ts";
import { DEVICE_MEND, missingDevices } from "./mismatches.ts";

const TIMEOUTS = {
  JoinTimeout: "did not join within %s. See its cloud-init log, or raise the pool's joinTimeout",
  InitTimeout:
    "joined, but was not Ready within %s. Check the CNI and the startup taints, or raise the pool's initTimeout",
};

/** Only Karpenter's condition knows which of the node's taints it is waiting for. */
function remainingStartupTaint(nodeClaim: NodeClaim): string | undefined {
  return /Taint "([\w./=:-]+)" still exists/.exec(findCondition(nodeClaim, "Initialized")?.message ?? "")?.[1];
}

function fateOf(context: Context, claim: MachineClaim, nodeClaim: NodeClaim, missed: Deadline): string {
  const taint = remainingStartupTaint(nodeClaim);
  if (taint) {
    return `still had the start-up taint ${taint} after ${missed.timeoutMs / 1000}s. Check the agent that removes it, or raise the pool's initTimeout`;
  }
  const node = context.nodes.byIndex("claim", claim.metadata.name)[0];
  const devices = missed.reason === "InitTimeout" && node && missingDevices(claim, node);
  const text = devices
    ? `${devices} within %s. ${DEVICE_MEND}, or raise the pool's initTimeout`
    : TIMEOUTS[missed.reason];
  return text.replace("%s", `${missed.timeoutMs / 1000}s`);
}

/** Karpenter drains the node, within its pods' budgets, and meanwhile finds them another. */
export async function evacuate(
  { tenant, tenantEvents, instruments }: Context,
  claim: MachineClaim,
  nodeClaim: NodeClaim,
): Promise<void> {
  const message =
    "The machine's host is being drained, and the machine cannot move. Its node is drained and given back.";
  await tenantEvents.record(NodeClaims, nodeClaim, { type: "Normal", reason: "HostDraining", message });
  await tenant.delete(NodeClaims, nodeClaim.metadata);
  instruments.machines.inc({ pool: claim.spec.pool, outcome: "Evacuated" });
}

/** Has Karpenter drop a machine and look for another at once. */
export async function giveUp(
  context: Context,
  claim: MachineClaim,
  nodeClaim: NodeClaim,
  missed?: Deadline,
): Promise<void> {
  const { tenant, tenantEvents, resting, karpenter, settings, instruments, log } = context;
  if (isDeleting(nodeClaim)) return;
  if (missed || claim.status?.phase === "Failed") {
    const [reason, { typeRef: type, pool }] = [missed?.reason ?? getFailureReason(claim), claim.spec];
    log.warn({ claim: claim.metadata.name, type, reason, detail: claim.status?.message }, "machine failed");
    instruments.machines.inc({ pool, outcome: missed?.reason ?? "Failed" });
    // A machine that has worked is no evidence against its type.
    if (!isConditionTrue(nodeClaim, "Initialized")) resting.recordFailure(getOffering(claim), reason);
    const fate = missed ? fateOf(context, claim, nodeClaim, missed) : `failed (${reason})`;
    const message = `The machine of type ${type} ${fate}. Karpenter will claim another.`;
    await tenantEvents.record(NodeClaims, nodeClaim, {
      type: "Warning",
      reason: missed?.reason ?? "MachineFailed",
      message,
    });
  } else {
    const message = "The machine's claim was deleted on the host. Its node is drained and given back.";
    await tenantEvents.record(NodeClaims, nodeClaim, { type: "Normal", reason: "MachineDeleted", message });
  }
  // A timeout holds only for the version that was judged: the node may be registering at this moment.
  const resourceVersion = missed && nodeClaim.metadata.resourceVersion;
  await tenant.delete(NodeClaims, nodeClaim.metadata, { resourceVersion });
  // With no node there is nothing to drain, and the pool may need the room.
  if (!isConditionTrue(nodeClaim, "Registered") && claim.status?.phase === "Failed")
    await deleteDrained(context, claim);
  // The tenant can hold up its NodeClaim's deletion, and not the claim's.
  else if (missed)
    await deleteAfterDrain(
      context,
      claim,
      computeDrainTimeout(settings.drain.timeout, settings.pools.get(claim.spec.pool)),
    );
  karpenter.wake();
}
