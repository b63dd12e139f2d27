import type { EventRecorder, ReconcileResult } from "@nodeyard/kube";
import { NodeClaims } from "@nodeyard/types";
import type { NodeLister } from "../../informers.ts";
import { buildAddressEvent, buildDeviceEvent } from "./events.ts";
import type { PhaseClock } from "./phase-clock.ts";
import type { Machine, Step } from "./steps.ts";

/** Reports a node whose address or devices differ from its machine's. The node stays, because it may be running pods. */
export class MismatchesStep implements Step {
  constructor(private readonly deps: { nodes: NodeLister; clock: PhaseClock; events: Pick<EventRecorder, "record"> }) {}

  async reconcile({ claim, nodeClaim, pool }: Machine): Promise<ReconcileResult> {
    const { nodes, clock, events } = this.deps;
    const [node] = nodes.byIndex("claim", claim.metadata.name);
    if (!pool || !node) return undefined;
    const deviceEvent = buildDeviceEvent(claim, node);
    // A device plugin has until initTimeout.
    const remainingMs = deviceEvent ? clock.getStart(claim, "registeredSince") + pool.initTimeout - Date.now() : 0;
    for (const event of [buildAddressEvent(claim, node), remainingMs <= 0 && deviceEvent]) {
      if (event) await events.record(NodeClaims, nodeClaim, event);
    }
    return remainingMs > 0 ? { afterMs: remainingMs } : undefined;
  }
}
