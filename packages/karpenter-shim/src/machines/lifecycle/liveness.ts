import type { Pool } from "@nodeyard/config/karpenter-shim";
import type { ReconcileResult } from "@nodeyard/kube";
import { type MachineClaim, type NodeClaim, NodeClaims } from "@nodeyard/types";
import type { Context } from "../../informers.ts";
import { extendRegistrationTimeout, SLOW_AFTER_MS } from "../../workarounds/registration-timeout.ts";
import { holdRepair, releaseRepair } from "../../workarounds/repair-hold.ts";
import { annotateClaim } from "../drain.ts";
import { computeDeadline } from "../phase.ts";
import { giveUp } from "./failure.ts";
import { PhaseClock } from "./phase-clock.ts";

/** Only Karpenter marks a node as registered, so it must have had this long to do so before a timeout counts. */
const CATCH_UP_MS = 60_000;
const SOONEST_MS = 250;

/** Gives up the machines that do not join or initialise in time. */
export class Deadlines {
  readonly clock = new PhaseClock();
  /** By claim name: when a node that had worked was first seen starting again, as in a restored tenant. */
  private readonly restartedAt = new Map<string, number | "working">();

  constructor(private readonly context: Context) {}

  /** For a machine that works. */
  async end({ metadata: { name } }: MachineClaim): Promise<void> {
    this.restartedAt.set(name, "working");
    await releaseRepair(this.context.tenant, this.context.nodes.byIndex("claim", name));
  }

  forget(name: string): void {
    this.clock.forget(name);
    this.restartedAt.delete(name);
  }

  async keep(claim: MachineClaim, nodeClaim: NodeClaim, pool: Pool): Promise<ReconcileResult> {
    const { context, clock } = this;
    const { tenant, nodes, settings } = context;
    const deadline = computeDeadline(claim, nodeClaim, pool, clock);
    if (!deadline) return undefined;
    const { at, timeoutMs, reason } = deadline;
    const leftMs = Math.max(at - Date.now(), Math.min(timeoutMs, CATCH_UP_MS) - this.catchUpMsOf(claim));
    if (leftMs <= 0) {
      const live = await tenant.get(NodeClaims, nodeClaim.metadata);
      if (live && computeDeadline(claim, live, pool, clock)?.reason === reason)
        await giveUp(context, claim, live, deadline);
      return undefined;
    }
    // A machine that starts soon costs no write.
    const { repair } = settings;
    const slowMs = Math.max(SOONEST_MS, Math.min(SLOW_AFTER_MS, timeoutMs / 4, repair.after / 2));
    const start = at - timeoutMs;
    const isSlow = Date.now() - start >= slowMs;
    if (reason === "JoinTimeout") {
      // So that a restart does not start the timeout again.
      if (isSlow) await annotateClaim(context, claim, { joiningSince: new Date(start).toISOString() });
      await extendRegistrationTimeout(tenant, nodeClaim, deadline);
    } else if (isSlow && repair.enabled) {
      await holdRepair(tenant, nodes.byIndex("claim", claim.metadata.name));
    }
    return { afterMs: Math.min(leftMs, slowMs) };
  }

  /** How long Karpenter has had to mark the node. */
  private catchUpMsOf({ metadata: { name } }: MachineClaim): number {
    const known = this.restartedAt.get(name);
    const since = known === "working" ? performance.now() : known;
    if (since !== undefined) this.restartedAt.set(name, since);
    return Math.min(this.context.karpenter.uptimeMs, performance.now() - (since ?? -Infinity));
  }
}
