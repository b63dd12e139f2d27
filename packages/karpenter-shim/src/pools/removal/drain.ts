import type { Client } from "@nodeyard/kube";
import { isConditionTrue, isDeleting, isRefused, type MachineClaim, type Node, type NodeClaim } from "@nodeyard/types";
import type { NodeClaimLister, NodeLister } from "../../informers.ts";
import { deleteAfterDrain, formatSeconds } from "../../machines/claim-deletion.ts";
import { getNodeClaim } from "../../machines/claim.ts";
import { getMachinePhase, type MachinePhase } from "../../machines/phase.ts";
import type { Settings } from "../../settings.ts";
import { countAllowedDisruptions, getRemovalBudgets } from "./budgets.ts";
import { RemovalTimer } from "./timer.ts";

export interface PoolMachine {
  claim: MachineClaim;
  nodeClaim?: NodeClaim;
  node?: Node;
  phase: MachinePhase;
}

interface Dependencies {
  host: Client;
  settings: Settings;
  nodeClaims: NodeClaimLister;
  nodes: NodeLister;
  isCapacityExpected: (removedPool: string) => boolean;
}

/** Drains the nodes of removed pools that Karpenter does not, within the budgets that the host has kept. */
export class RemovedPoolDrainer {
  /** By pool name. The cache may not yet show the deletion of the claims whose UIDs are in `deleted`. */
  private readonly removals = new Map<string, { timer: RemovalTimer; deleted: Set<string | undefined> }>();

  constructor(private readonly deps: Dependencies) {}

  async drain(poolName: string, claims: MachineClaim[]): Promise<void> {
    const { host, settings, isCapacityExpected } = this.deps;
    const removal = this.removals.get(poolName) ?? {
      timer: new RemovalTimer(settings.drain.replacementWait),
      deleted: new Set<string | undefined>(),
    };
    this.removals.set(poolName, removal);

    const machines = claims.filter((claim) => !isRefused(claim)).map((claim) => this.getMachine(claim));
    const staying = machines.filter(({ claim }) => !isDeleting(claim) && !removal.deleted.has(claim.metadata.uid));
    const leaving = machines.length - staying.length;
    const remainingMs = removal.timer.getRemainingMs({
      hasPools: settings.pools.size > 0,
      isCapacityExpected: isCapacityExpected(poolName),
      fingerprint: `${staying.length}/${leaving}`,
    });
    const allowed =
      remainingMs > 0 ? 0 : countAllowedDisruptions(getRemovalBudgets(claims), machines.length, Date.now()) - leaving;
    for (const { claim } of selectMachinesToDrain(staying, allowed)) {
      await deleteAfterDrain(host, claim, formatSeconds(settings.drain.removedPoolTimeout));
      removal.deleted.add(claim.metadata.uid);
    }
  }

  forget(poolName: string): void {
    this.removals.delete(poolName);
  }

  private getMachine(claim: MachineClaim): PoolMachine {
    const nodeClaim = getNodeClaim(this.deps.nodeClaims, claim);
    const [node] = this.deps.nodes.byIndex("claim", claim.metadata.name);
    return { claim, nodeClaim, node, phase: getMachinePhase(claim, nodeClaim) };
  }
}

/** `allowed` is how many more the budgets allow. Orphans are left to the garbage collector. */
export function selectMachinesToDrain(staying: PoolMachine[], allowed: number): PoolMachine[] {
  const hasNodeClaim = ({ phase }: PoolMachine): boolean => phase !== "orphaned";
  // A machine with no node, or one that Karpenter has begun to drain, is outside the budgets and needs only a deadline.
  const exempt = staying.filter(({ nodeClaim, phase }) => phase === "joining" || (nodeClaim && isDeleting(nodeClaim)));
  if (exempt.length > 0) return exempt.filter(hasNodeClaim);
  const ordered = staying.filter(hasNodeClaim).sort((a, b) => getDrainRank(a) - getDrainRank(b));
  return ordered.slice(0, Math.max(0, allowed));
}

/** First those that Karpenter has chosen, and then those that run no pods. */
function getDrainRank({ nodeClaim, node, phase }: PoolMachine): number {
  if (nodeClaim && isConditionTrue(nodeClaim, "DisruptionReason")) return 0;
  return phase === "initialized" && node && isConditionTrue(node, "Ready") ? 2 : 1;
}
