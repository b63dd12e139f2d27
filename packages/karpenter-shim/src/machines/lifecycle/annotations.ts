import { getAnnotation } from "@nodeyard/auto-nodes/pools";
import { DEFAULT_BUDGETS } from "@nodeyard/config/karpenter-shim";
import type { Client } from "@nodeyard/kube";
import type { NodeLister } from "../../informers.ts";
import type { Settings } from "../../settings.ts";
import { computeDrainTimeout } from "../claim-deletion.ts";
import { annotateClaim } from "../claim.ts";
import { buildDriftAnnotations } from "../drift.ts";
import type { PhaseClock } from "./phase-clock.ts";
import type { Machine, Step } from "./steps.ts";

/** Saves on a registered machine's claim what must outlast this process and this config. */
export class AnnotationsStep implements Step {
  constructor(private readonly deps: { host: Client; settings: Settings; clock: PhaseClock; nodes: NodeLister }) {}

  reconcile({ claim, nodeClaim, pool }: Machine): Promise<void> {
    const { host, settings, clock, nodes } = this.deps;
    const timeout = computeDrainTimeout(settings.drain.timeout, pool);
    return annotateClaim(host, claim, {
      ...buildDriftAnnotations(claim, nodeClaim, nodes.byIndex("claim", claim.metadata.name)[0]),
      drainTimeout: pool ? timeout : (getAnnotation(claim, "drainTimeout") ?? timeout),
      budgets: pool && JSON.stringify(pool.disruption.budgets ?? DEFAULT_BUDGETS),
      registeredSince: new Date(clock.getStart(claim, "registeredSince")).toISOString(),
    });
  }
}
