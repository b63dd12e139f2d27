import type { Outcome } from "@nodeyard/kube";
import { type MachineClaim, type NodeClaim, NodeClaims } from "@nodeyard/types";
import type { Pool } from "../config/pool.ts";
import type { Context } from "../context.ts";
import { annotateClaim } from "./drain.ts";
import { giveUp } from "./failure.ts";
import { extendPatience, SLOW_AFTER_MS } from "./patience.ts";
import { StageClock } from "./stage-clock.ts";
import { deadlineOf } from "./verdict.ts";

/** Only Karpenter marks a node as registered, so it must have had this long to do so before a timeout counts. */
const CATCH_UP_MS = 60_000;

/** Gives up the machines that do not join or initialise in time. */
export class Deadlines {
  readonly clock = new StageClock();
  /** By claim name: when a node that had worked was first seen starting again, as in a restored tenant. */
  private readonly restartedAt = new Map<string, number | "working">();

  constructor(private readonly context: Context) {}

  noteWorking({ metadata }: MachineClaim): void {
    this.restartedAt.set(metadata.name, "working");
  }

  forget(name: string): void {
    this.clock.forget(name);
    this.restartedAt.delete(name);
  }

  async keep(claim: MachineClaim, nodeClaim: NodeClaim, pool: Pool): Promise<Outcome> {
    const { context, clock } = this;
    const { tenant } = context;
    const deadline = deadlineOf(claim, nodeClaim, pool, clock);
    if (!deadline) return undefined;
    const { at, timeoutMs, reason } = deadline;
    const leftMs = Math.max(at - Date.now(), Math.min(timeoutMs, CATCH_UP_MS) - this.catchUpMsOf(claim));
    if (leftMs <= 0) {
      const live = await tenant.get(NodeClaims, nodeClaim.metadata);
      if (live && deadlineOf(claim, live, pool, clock)?.reason === reason) await giveUp(context, claim, live, deadline);
      return undefined;
    }
    const slowMs = Math.min(SLOW_AFTER_MS, timeoutMs / 4);
    if (reason === "JoinTimeout") {
      // So that a restart does not start the timeout again. A machine that joins soon costs no write.
      const start = at - timeoutMs;
      if (Date.now() - start >= slowMs)
        await annotateClaim(context, claim, { joiningSince: new Date(start).toISOString() });
      await extendPatience(tenant, nodeClaim, deadline);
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
