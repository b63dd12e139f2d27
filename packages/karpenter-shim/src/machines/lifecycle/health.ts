import { getAnnotation } from "@nodeyard/auto-nodes/pools";
import type { Client, ReconcileResult } from "@nodeyard/kube";
import {
  DO_NOT_DISRUPT,
  formatTimestamp,
  getNotReadySince,
  isConditionTrue,
  isSpot,
  type MachineClaim,
  type Node,
} from "@nodeyard/types";
import type { NodeLister } from "../../informers.ts";
import type { Settings } from "../../settings.ts";
import { isRepairForbidden } from "../../workarounds/repair-hold.ts";
import { removeAnnotations } from "../claim-deletion.ts";
import { annotateClaim } from "../claim.ts";
import type { Machine, Step } from "./steps.ts";

/** A tenant that flips its nodes cannot cause more than one write for each in this time. */
const WRITE_INTERVAL_MS = 2000;

/** Notes on the claim that its node is not Ready, which makes the provider ask the infrastructure about the machine. */
export class HealthStep implements Step {
  /** By claim name. */
  private readonly nextWriteAt = new Map<string, number>();

  constructor(private readonly deps: { host: Client; settings: Settings; nodes: NodeLister }) {}

  async reconcile({ claim, nodeClaim }: Machine): Promise<ReconcileResult> {
    const { host, settings, nodes } = this.deps;
    const { name } = claim.metadata;
    const own = nodes.byIndex("claim", name);
    if (own.length === 0 || claim.status?.phase === "Failed" || !isConditionTrue(nodeClaim, "Initialized"))
      return undefined;

    const isReady = own.some((node) => isConditionTrue(node, "Ready"));
    const keepStopped = String(isKeptWhenStopped(claim, own, settings.repair.enabled));
    const noted = getNotReadySince(claim);
    if (isReady ? !noted : noted && getAnnotation(claim, "keepStopped") === keepStopped) return undefined;

    const afterMs = (this.nextWriteAt.get(name) ?? 0) - performance.now();
    if (afterMs > 0) return { afterMs };
    this.nextWriteAt.set(name, performance.now() + WRITE_INTERVAL_MS);
    if (isReady) await removeAnnotations(host, claim, ["notReadySince", "keepStopped"]);
    else await annotateClaim(host, claim, { notReadySince: noted ?? formatTimestamp(new Date()), keepStopped });
    return undefined;
  }

  forget(claimName: string): void {
    this.nextWriteAt.delete(claimName);
  }
}

/**
 * A stopped machine still has its disk, and do-not-disrupt marks a node whose disk matters, as with a local volume. A spot
 * machine is never kept, because some clouds take it back by stopping it.
 */
export function isKeptWhenStopped({ spec }: MachineClaim, nodes: Node[], isRepairEnabled: boolean): boolean {
  const isProtected = (node: Node): boolean =>
    isRepairForbidden(node) || node.metadata.annotations?.[DO_NOT_DISRUPT] === "true";
  return !isSpot(spec) && (!isRepairEnabled || nodes.some(isProtected));
}
