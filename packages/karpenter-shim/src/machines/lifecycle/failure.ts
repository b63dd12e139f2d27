import { getAnnotation } from "@nodeyard/auto-nodes/pools";
import type { Client, EventRecorder, Log } from "@nodeyard/kube";
import { isConditionTrue, isDeleting, isMarkedToKeep, isSpot, type MachineClaim, NodeClaims } from "@nodeyard/types";
import type { NodeLister } from "../../informers.ts";
import type { OfferingBackoffs } from "../../instance-types/backoff.ts";
import { revokeToken } from "../../join/token.ts";
import type { ShimMetrics } from "../../metrics.ts";
import type { Settings } from "../../settings.ts";
import type { ProvisionerTrigger } from "../../workarounds/provisioner-trigger.ts";
import { computeDrainTimeout, deleteAfterDrain, deleteDrained } from "../claim-deletion.ts";
import { annotateClaim, getFailureReason, getOffering } from "../claim.ts";
import type { Deadline } from "./deadline.ts";
import { buildFailedEvent, buildTimeoutEvent, MACHINE_DELETED_EVENT } from "./events.ts";
import type { FailedMachineKeeper } from "./keeper.ts";
import type { Machine, Step } from "./steps.ts";

interface Dependencies {
  host: Client;
  tenant: Client;
  settings: Settings;
  nodes: NodeLister;
  backoffs: Pick<OfferingBackoffs, "recordFailure">;
  keeper: Pick<FailedMachineKeeper, "mark">;
  provisioner: Pick<ProvisionerTrigger, "wake">;
  events: Pick<EventRecorder, "record">;
  machinesTotal: Pick<ShimMetrics["machinesTotal"], "inc">;
  log: Log;
}

/** Deletes the NodeClaim of a machine that has failed, was deleted or has timed out, so that Karpenter launches another. */
export class FailureStep implements Step {
  constructor(private readonly deps: Dependencies) {}

  reconcile(machine: Machine): Promise<void> {
    return this.giveUp(machine);
  }

  async giveUp(machine: Omit<Machine, "phase">, missed?: Deadline): Promise<void> {
    const { host, tenant, settings, nodes, provisioner, events } = this.deps;
    const { nodeClaim, pool } = machine;
    if (isDeleting(nodeClaim)) return;
    const hasFailed = machine.claim.status?.phase === "Failed";
    const [node] = nodes.byIndex("claim", machine.claim.metadata.name);
    const claim = missed || hasFailed ? await this.recordFailure(machine, missed) : machine.claim;
    const event = hasFailed ? buildFailedEvent(claim) : MACHINE_DELETED_EVENT;
    await events.record(NodeClaims, nodeClaim, missed ? buildTimeoutEvent(claim, nodeClaim, node, missed) : event);

    // A timeout holds only for the version that was checked: the node may be registering at this moment.
    const resourceVersion = missed && nodeClaim.metadata.resourceVersion;
    await tenant.delete(NodeClaims, nodeClaim.metadata, { resourceVersion });
    const isKept = isMarkedToKeep(claim);
    const hasHadNode = node !== undefined || getAnnotation(claim, "drainTimeout") !== undefined;
    // With no node there is nothing to drain, and the pool may need the capacity.
    if ((hasFailed || (isKept && !hasHadNode)) && !isConditionTrue(nodeClaim, "Registered"))
      await deleteDrained(host, claim);
    // The tenant can block its NodeClaim's deletion, but not the claim's.
    else if (missed) await deleteAfterDrain(host, claim, computeDrainTimeout(settings.drain.timeout, pool));
    provisioner.wake();
    if (isKept) await revokeToken(tenant, claim.metadata);
  }

  /** It comes first, because the claim may be destroyed as soon as its NodeClaim is deleted. Resolves with the claim. */
  private async recordFailure(
    { claim, nodeClaim, pool }: Omit<Machine, "phase">,
    missed?: Deadline,
  ): Promise<MachineClaim> {
    const { host, backoffs, keeper, machinesTotal, log } = this.deps;
    const reason = missed?.reason ?? getFailureReason(claim);
    await annotateClaim(host, claim, { failure: reason });
    // A machine that has worked says nothing against its type, and may hold volumes that its pods need elsewhere.
    const hasWorked = isConditionTrue(nodeClaim, "Initialized");
    const keepForMs = hasWorked || isDeleting(claim) ? undefined : pool?.keepFailedFor;
    const kept = keepForMs === undefined ? undefined : await keeper.mark(claim, keepForMs);
    const fields = { claim: claim.metadata.name, type: claim.spec.typeRef, reason, detail: claim.status?.message };
    log.warn({ ...fields, keptUntil: kept && getAnnotation(kept, "keepUntil") }, "machine failed");
    machinesTotal.inc({ pool: claim.spec.pool, outcome: missed?.reason ?? "Failed" });
    // A cloud that has taken back a spot machine is short of them.
    if (!hasWorked || isSpot(claim.spec)) backoffs.recordFailure(getOffering(claim), reason);
    return kept ?? claim;
  }
}
