import { getPermanentJoinTaints, type Pool } from "@nodeyard/config/karpenter-shim";
import { GROUP, MachineClasses, type NodePool, NodeyardLabel, type Taint } from "@nodeyard/types";
import type { CapacityState } from "../instance-types/capacity.ts";
import { buildStaticFields } from "../workarounds/static-pool.ts";

/** Which of a NodePool's taints are the join's, as `key:effect` with commas between. */
export const JOIN_TAINTS_ANNOTATION = `${GROUP}/join-taints`;

/**
 * The tenant's view of a pool. Its limits only spare Karpenter launches that must fail, and it needs no requirements:
 * the host holds both, because the tenant can edit this object.
 */
export function buildNodePool(pool: Pool, joinTaints: Taint[], state: CapacityState): NodePool {
  const { name, nodeLabels, taints, startupTaints, expireAfter, terminationGracePeriod, disruption, limits, weight } =
    pool;
  const fromJoin = getPermanentJoinTaints([...taints, ...startupTaints], joinTaints);
  const annotations = { [JOIN_TAINTS_ANNOTATION]: fromJoin.map(({ key, effect }) => `${key}:${effect}`).join() };
  return {
    metadata: { name, labels: { [NodeyardLabel.pool]: name }, ...(fromJoin.length > 0 && { annotations }) },
    spec: {
      template: {
        metadata: { labels: nodeLabels },
        spec: {
          nodeClassRef: { group: GROUP, kind: MachineClasses.kind, name },
          requirements: [],
          taints: [...taints, ...fromJoin],
          // To Karpenter's hash, an empty list is not the same as none.
          startupTaints: startupTaints.length > 0 ? startupTaints : undefined,
          expireAfter,
          terminationGracePeriod: terminationGracePeriod === "Never" ? undefined : terminationGracePeriod,
        },
      },
      ...(pool.quantity === undefined ? { disruption, limits, weight } : buildStaticFields(pool, pool.quantity, state)),
    },
  };
}
