import type { Client, EventRecorder, Log } from "@nodeyard/kube";
import { isConditionTrue, isDeleting, NodeClaims } from "@nodeyard/types";
import type { NodeLister } from "../../informers.ts";
import type { OfferingBackoffs } from "../../instance-types/backoff.ts";
import type { ShimMetrics } from "../../metrics.ts";
import type { Settings } from "../../settings.ts";
import type { ProvisionerTrigger } from "../../workarounds/provisioner-trigger.ts";
import { computeDrainTimeout, deleteAfterDrain, deleteDrained } from "../claim-deletion.ts";
import { annotateClaim, getFailureReason, getOffering } from "../claim.ts";
import type { Deadline } from "./deadline.ts";
import { buildFailedEvent, buildTimeoutEvent, MACHINE_DELETED_EVENT } from "./events.ts";
import type { Machine, Step } from "./steps.ts";

interface Dependencies {
  host: Client;
  tenant: Client;
  settings: Settings;
  nodes: NodeLister;
  backoffs: Pick<OfferingBackoffs, "recordFailure">;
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

  async giveUp({ claim, nodeClaim, pool }: Omit<Machine, "phase">, missed?: Deadline): Promise<void> {
    const { host, tenant, settings, nodes, backoffs, provisioner, events, machinesTotal, log } = this.deps;
    if (isDeleting(nodeClaim)) return;
    const hasFailed = claim.status?.phase === "Failed";
    let event = MACHINE_DELETED_EVENT;
    if (missed || hasFailed) {
      const { name } = claim.metadata;
      const reason = missed?.reason ?? getFailureReason(claim);
      // First, because the claim may be destroyed as soon as its NodeClaim is deleted.
      await annotateClaim(host, claim, { failure: reason });
      log.warn({ claim: name, type: claim.spec.typeRef, reason, detail: claim.status?.message }, "machine failed");
      machinesTotal.inc({ pool: claim.spec.pool, outcome: missed?.reason ?? "Failed" });
      // A machine that has worked says nothing against its type.
      if (!isConditionTrue(nodeClaim, "Initialized")) backoffs.recordFailure(getOffering(claim), reason);
      const [node] = nodes.byIndex("claim", name);
      event = missed ? buildTimeoutEvent(claim, nodeClaim, node, missed) : buildFailedEvent(claim);
    }
    await events.record(NodeClaims, nodeClaim, event);

    // A timeout holds only for the version that was checked: the node may be registering at this moment.
    const resourceVersion = missed && nodeClaim.metadata.resourceVersion;
    await tenant.delete(NodeClaims, nodeClaim.metadata, { resourceVersion });
    // With no node there is nothing to drain, and the pool may need the capacity.
    if (hasFailed && !isConditionTrue(nodeClaim, "Registered")) await deleteDrained(host, claim);
    // The tenant can block its NodeClaim's deletion, but not the claim's.
    else if (missed) await deleteAfterDrain(host, claim, computeDrainTimeout(settings.drain.timeout, pool));
    provisioner.wake();
  }
}
