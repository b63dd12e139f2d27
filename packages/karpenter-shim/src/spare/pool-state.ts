// What the caches say about the pools and their machines, for the decisions on spare capacity.
import { getCapacityState, isBudgetZero, type PoolInstanceTypes } from "@nodeyard/auto-nodes/pools";
import type { Pool } from "@nodeyard/config/karpenter-shim";
import { isConditionTrue, isDeleting, type MachineClaim, type Node, type NodeClaim } from "@nodeyard/types";
import type { ClaimLister, NodeClaimLister, NodeLister } from "../informers.ts";
import type { CapacityTracker } from "../instance-types/capacity-tracker.ts";
import type { InstanceTypeResolver } from "../instance-types/resolver.ts";
import { getNodeClaim } from "../machines/claim.ts";
import { getMachinePhase } from "../machines/phase.ts";
import type { NodeCounter } from "../pools/node-counter.ts";
import { listReplacementTypes } from "../pools/status.ts";
import type { Settings } from "../settings.ts";
import { withShownCapacityType } from "../workarounds/capacity-reservations.ts";
import { listPoolTaints } from "./placeholders.ts";
import type { SuspensionFacts } from "./suspension.ts";
import { getTypeCapacity, type Supply } from "./waiting-pods.ts";

export interface PoolCaches {
  settings: Settings;
  claims: ClaimLister;
  nodeClaims: NodeClaimLister;
  nodes: NodeLister;
  resolver: Pick<InstanceTypeResolver, "findPoolTypes" | "findType">;
  capacity: Pick<CapacityTracker, "createLookup">;
  counter: Pick<NodeCounter, "listNodesToReplace">;
}

export interface Machine {
  claim: MachineClaim;
  nodeClaim: NodeClaim;
  node?: Node;
}

/** Those that Karpenter has, and that are not leaving. */
export function listMachines({ claims, nodeClaims, nodes }: PoolCaches, poolName: string): Machine[] {
  return claims.byIndex("pool", poolName).flatMap((claim) => {
    const nodeClaim = getNodeClaim(nodeClaims, claim);
    if (!nodeClaim || isDeleting(nodeClaim) || ["lost", "orphaned"].includes(getMachinePhase(claim, nodeClaim)))
      return [];
    return { claim, nodeClaim, node: nodes.byIndex("claim", claim.metadata.name)[0] };
  });
}

export function listSupplies(caches: PoolCaches): Supply[] {
  const { settings, resolver, capacity } = caches;
  const dynamic = [...settings.pools.values()].filter(({ quantity }) => quantity === undefined);
  return dynamic.flatMap((pool) => {
    const starting = listMachines(caches, pool.name).filter(
      ({ nodeClaim }) => !isConditionTrue(nodeClaim, "Initialized"),
    );
    const [taints, getCapacity] = [
      listPoolTaints(pool, settings.joinNode.nodeRegistration.taints),
      capacity.createLookup(pool),
    ];
    return (resolver.findPoolTypes(pool.name)?.types ?? []).map((type) => ({
      pool,
      type: withShownCapacityType(pool, type),
      taints,
      capacity: getTypeCapacity(type, getCapacity),
      hasStartingMachine: starting.some(({ claim }) => claim.spec.typeRef === type.name),
    }));
  });
}

export function observeReplacements(
  { nodeClaims, capacity, counter }: PoolCaches,
  { pool, types }: PoolInstanceTypes,
): Omit<SuspensionFacts, "blocked" | "launchable"> {
  const all = nodeClaims.byIndex("class", pool.name);
  const due = replacesFirst(pool) ? counter.listNodesToReplace(pool.name) : [];
  const getCapacity = capacity.createLookup(pool);
  const isChanging = (nodeClaim: NodeClaim): boolean =>
    ["Drifted", "DisruptionReason"].some((type) => isConditionTrue(nodeClaim, type));
  return {
    isReplacementBlocked: due.some(
      (size) => getCapacityState(listReplacementTypes(types, size), getCapacity) === "full",
    ),
    hasNodeToReplace: due.length > 0 || all.some(isChanging),
    hasLeavingMachine: all.some(isDeleting),
  };
}

/** Otherwise free capacity would not bring a replacement any sooner. */
function replacesFirst(pool: Pool): boolean {
  return !pool.deleteFirst && !isBudgetZero(pool, "Drifted");
}
