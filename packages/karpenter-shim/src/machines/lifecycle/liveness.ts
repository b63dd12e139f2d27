import { getAnnotation } from "@nodeyard/auto-nodes/pools";
import type { Client, ReconcileResult } from "@nodeyard/kube";
import { NodeClaims } from "@nodeyard/types";
import type { KarpenterHandle } from "../../bridge/handle.ts";
import type { NodeLister } from "../../informers.ts";
import type { Settings } from "../../settings.ts";
import { extendRegistrationTimeout } from "../../workarounds/registration-timeout.ts";
import { holdRepair, releaseRepair } from "../../workarounds/repair-hold.ts";
import { removeAnnotations } from "../claim-deletion.ts";
import { annotateClaim } from "../claim.ts";
import { computeCheckIntervalMs, computeDeadline, computeRemainingMs } from "./deadline.ts";
import type { FailureStep } from "./failure.ts";
import type { PhaseClock } from "./phase-clock.ts";
import type { Machine, Step } from "./steps.ts";

interface Dependencies {
  host: Client;
  tenant: Client;
  settings: Settings;
  nodes: NodeLister;
  clock: PhaseClock;
  karpenter: Pick<KarpenterHandle, "uptimeMs">;
  failure: Pick<FailureStep, "giveUp">;
}

/** Gives up a machine that does not join or initialize in time, and keeps Karpenter from doing so earlier. */
export class LivenessStep implements Step {
  /** By claim name: when an initialized node was first seen starting again, as in a restored tenant. */
  private readonly restartedAt = new Map<string, number | "initialized">();

  constructor(private readonly deps: Dependencies) {}

  async reconcile({ claim, nodeClaim, pool }: Machine): Promise<ReconcileResult> {
    const { host, tenant, settings, nodes, clock, failure } = this.deps;
    const { name } = claim.metadata;
    if (!pool) return undefined;
    const deadline = computeDeadline(claim, nodeClaim, pool, clock);
    const given = getAnnotation(claim, "failure");
    // Its node got further just as it timed out, so its NodeClaim was not deleted.
    if (given && given !== deadline?.reason) await removeAnnotations(host, claim, ["failure", "keepUntil"]);
    if (!deadline) {
      this.restartedAt.set(name, "initialized");
      await releaseRepair(tenant, nodes.byIndex("claim", name));
      return undefined;
    }

    const remainingMs = computeRemainingMs(deadline, this.getObservedMs(name), Date.now());
    if (remainingMs <= 0) {
      const live = await tenant.get(NodeClaims, nodeClaim.metadata);
      if (live && computeDeadline(claim, live, pool, clock)?.reason === deadline.reason)
        await failure.giveUp({ claim, nodeClaim: live, pool }, deadline);
      return undefined;
    }

    // A machine that starts quickly costs no write.
    const intervalMs = computeCheckIntervalMs(deadline, settings.repair.after);
    const start = deadline.at - deadline.timeoutMs;
    const isSlow = Date.now() - start >= intervalMs;
    if (deadline.reason === "JoinTimeout") {
      // So that a restart does not start the timeout again.
      if (isSlow) await annotateClaim(host, claim, { joiningSince: new Date(start).toISOString() });
      await extendRegistrationTimeout(tenant, nodeClaim, deadline);
    } else if (isSlow && settings.repair.enabled) {
      await holdRepair(tenant, nodes.byIndex("claim", name));
    }
    return { afterMs: Math.min(remainingMs, intervalMs) };
  }

  forget(claimName: string): void {
    this.deps.clock.forget(claimName);
    this.restartedAt.delete(claimName);
  }

  /** How long Karpenter has had to mark the node. */
  private getObservedMs(claimName: string): number {
    const known = this.restartedAt.get(claimName);
    const since = known === "initialized" ? performance.now() : known;
    if (since !== undefined) this.restartedAt.set(claimName, since);
    return Math.min(this.deps.karpenter.uptimeMs, performance.now() - (since ?? -Infinity));
  }
}
