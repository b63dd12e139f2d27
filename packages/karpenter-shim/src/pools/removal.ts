// Retires the nodes of a pool that the config no longer has. Its NodePool stays, with nothing to launch, and its nodes
// count as drifted. So Karpenter replaces them from the other pools, within the budgets and replacement first.
import type { Pool } from "@nodeyard/config/karpenter-shim";
import {
  GROUP,
  isConditionTrue,
  isDeleting,
  isRefused,
  type MachineClaim,
  MachineClasses,
  NODE_POOL_LABEL,
  type NodeClaim,
  NodeClaims,
  type NodePool,
  NodePools,
  NodeyardLabel,
  type StatusUpdate,
} from "@nodeyard/types";
import { type Context, roomsOf } from "../informers.ts";
import { getAnnotation } from "../machines/claim.ts";
import { deleteAfterDrain, formatSeconds } from "../machines/drain.ts";
import { getMachinePhase, type MachinePhase } from "../machines/phase.ts";
import { countAllowedDisruptions, getRemovalBudgets } from "./budgets.ts";
import { countMissingStaticNodes } from "./counts.ts";
import { RemovalTimer } from "./removal-timer.ts";
import { getCapacityState } from "./status.ts";

const REMOVED_ANNOTATION = `${GROUP}/removed`;
/** No watch shows a provider's silence, or the end of a scheduled budget. */
export const REMOVAL_POLL_MS = 1000;

/** It is dynamic whatever the pool was, because Karpenter replaces a static node only within its own NodePool. */
export function buildRemovedNodePool(name: string, claims: MachineClaim[]): NodePool {
  const nodeClassRef = { group: GROUP, kind: MachineClasses.kind, name };
  return {
    metadata: { name, labels: { [NodeyardLabel.pool]: name }, annotations: { [REMOVED_ANNOTATION]: "true" } },
    spec: {
      template: { spec: { nodeClassRef, requirements: [] } },
      disruption: { consolidateAfter: "Never", budgets: getRemovalBudgets(claims) },
    },
  };
}

/** A NodePool cannot change between static and dynamic. So when a pool is removed or put back, it goes without its nodes. */
export async function deleteIfOtherMode({ tenant, nodePools }: Context, wanted: NodePool): Promise<void> {
  const { name } = wanted.metadata;
  const stored = nodePools.get(name);
  if (!stored || (stored.spec.replicas === undefined) === (wanted.spec.replicas === undefined)) return;
  if (![stored, wanted].some(({ metadata }) => metadata.annotations?.[REMOVED_ANNOTATION])) return;
  for (const { metadata } of await tenant.list(NodeClaims, { labelSelector: `${NODE_POOL_LABEL}=${name}` })) {
    if (metadata.ownerReferences?.some(({ uid }) => uid === stored.metadata.uid))
      await tenant.patch(NodeClaims, metadata, { metadata: { ownerReferences: null } });
  }
  await tenant.delete(NodePools, stored.metadata);
}

interface Member {
  claim: MachineClaim;
  nodeClaim?: NodeClaim;
  verdict: MachinePhase;
}

/** Drains what Karpenter leaves of one removed pool, within the budgets that the host has kept. */
export class PoolRemoval {
  private readonly pace: RemovalTimer;
  /** The cache may not show these deletions yet. */
  private readonly deleted = new Set<string | undefined>();

  constructor(
    private readonly context: Context,
    private readonly name: string,
  ) {
    this.pace = new RemovalTimer(context.settings.drain.replacementWait);
  }

  /** Returns the status of the pool's class. */
  async advance(claims: MachineClaim[]): Promise<StatusUpdate> {
    const { context, name } = this;
    const { nodeClaims, settings } = context;
    const members = claims
      .filter((claim) => !isRefused(claim))
      .map((claim): Member => {
        const nodeClaim = nodeClaims.get(getAnnotation(claim, "nodeClaim") ?? "");
        return { claim, nodeClaim, verdict: getMachinePhase(claim, nodeClaim) };
      });
    const staying = members.filter(({ claim }) => !isDeleting(claim) && !this.deleted.has(claim.metadata.uid));
    const leaving = members.length - staying.length;
    const remainingMs = this.pace.remainingMs({
      hasPools: settings.pools.size > 0,
      isCapacityExpected: this.isCapacityExpected(),
      mark: `${staying.length}/${leaving}`,
    });
    // What Karpenter has begun to drain is outside the budgets, and needs only a deadline.
    const due = staying.filter(
      ({ nodeClaim, verdict }) => verdict === "joining" || (nodeClaim && isDeleting(nodeClaim)),
    );
    if (remainingMs === 0 && due.length === 0) {
      const allowed = countAllowedDisruptions(getRemovalBudgets(claims), members.length, Date.now()) - leaving;
      due.push(...this.inDrainOrder(staying).slice(0, Math.max(0, allowed)));
    }
    for (const { claim, verdict } of due) {
      if (verdict === "orphaned") continue;
      await deleteAfterDrain(context, claim, formatSeconds(settings.drain.removedPoolTimeout));
      this.deleted.add(claim.metadata.uid);
    }
    const message =
      "The pool was removed on the host. Its nodes are drained within its budgets, after their replacements where there can be any.";
    // Karpenter plans a replacement only while some dynamic NodePool is ready, and refills a static one in a tight loop.
    return { phase: countMissingStaticNodes(context, name) > 0 ? "Pending" : "Available", reason: "Draining", message };
  }

  /** First those that Karpenter has chosen, and then those that do no work. */
  private inDrainOrder(members: Member[]): Member[] {
    const rankOf = ({ claim, nodeClaim, verdict }: Member): number => {
      if (nodeClaim && isConditionTrue(nodeClaim, "DisruptionReason")) return 0;
      const [node] = this.context.nodes.byIndex("claim", claim.metadata.name);
      return verdict === "working" && node && isConditionTrue(node, "Ready") ? 2 : 1;
    };
    return members.filter(({ verdict }) => verdict !== "orphaned").sort((a, b) => rankOf(a) - rankOf(b));
  }

  private isCapacityExpected(): boolean {
    const { context } = this;
    const { settings, nodeClaims, catalogue, joinCheck, karpenter } = context;
    const isUnsettled = (pool: Pool): boolean => {
      const stock = catalogue.resolve(pool);
      if ("reason" in stock || catalogue.heartbeats.remainingMs(pool.provider) === 0) return true;
      const isStarting = (nodeClaim: NodeClaim): boolean =>
        !isConditionTrue(nodeClaim, "Initialized") && !isDeleting(nodeClaim);
      const capacityState = getCapacityState(stock.types, roomsOf(context, pool));
      return (
        capacityState === "closed" ||
        (capacityState === "open" && countMissingStaticNodes(context, pool.name) > 0) ||
        nodeClaims.byIndex("class", pool.name).some(isStarting)
      );
    };
    const isReplacing = nodeClaims
      .byIndex("class", this.name)
      .some((nodeClaim) => isConditionTrue(nodeClaim, "DisruptionReason") && !isDeleting(nodeClaim));
    return (
      isReplacing || !joinCheck.target || karpenter.uptimeMs === 0 || [...settings.pools.values()].some(isUnsettled)
    );
  }
}
