import { buildNodePoolTemplate, type CapacityState } from "@nodeyard/auto-nodes/pools";
import type { Pool } from "@nodeyard/config/karpenter-shim";
import type { NodePool, Taint } from "@nodeyard/types";
import { buildStaticFields } from "../workarounds/static-pool.ts";

/**
 * The tenant's view of a pool. Its limits only spare Karpenter launches that must fail, and it needs no requirements:
 * the host holds both, because the tenant can edit this object.
 */
export function buildNodePool(pool: Pool, joinTaints: Taint[], state: CapacityState): NodePool {
  const { disruption, weight, quantity } = pool;
  // Server-side apply turns a map that loses its last key into null, which the CRD refuses.
  const limits = Object.keys(pool.limits).length > 0 ? pool.limits : undefined;
  const { metadata, spec } = buildNodePoolTemplate(pool, joinTaints);
  const fields = quantity === undefined ? { disruption, limits, weight } : buildStaticFields(pool, quantity, state);
  return { metadata, spec: { ...spec, ...fields } };
}
