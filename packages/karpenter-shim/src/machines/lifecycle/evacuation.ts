import type { Client, EventRecorder } from "@nodeyard/kube";
import { NodeClaims } from "@nodeyard/types";
import type { ShimMetrics } from "../../metrics.ts";
import type { Machine, Step } from "./steps.ts";

interface Dependencies {
  tenant: Client;
  events: Pick<EventRecorder, "record">;
  machinesTotal: Pick<ShimMetrics["machinesTotal"], "inc">;
}

/** Deletes the NodeClaim of a machine that must leave its host. Karpenter drains the node, and finds its pods another. */
export class EvacuationStep implements Step {
  constructor(private readonly deps: Dependencies) {}

  async reconcile({ claim, nodeClaim }: Machine): Promise<void> {
    const { tenant, events, machinesTotal } = this.deps;
    const message =
      "The machine's host is being drained, and the machine cannot move. Its node is drained and removed.";
    await events.record(NodeClaims, nodeClaim, { type: "Normal", reason: "HostDraining", message });
    await tenant.delete(NodeClaims, nodeClaim.metadata);
    machinesTotal.inc({ pool: claim.spec.pool, outcome: "Evacuated" });
  }
}
