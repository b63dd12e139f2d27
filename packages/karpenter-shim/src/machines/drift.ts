// Applies the drift rules to what the caches hold.
import { type DriftReason, findMachineDrift, isRemovedPool, parseRelease } from "@nodeyard/auto-nodes/pools";
import { type MachineClaim, NODE_POOL_LABEL } from "@nodeyard/types";
import type { NodeClaimLister, NodeLister, NodePoolLister } from "../informers.ts";
import type { InstanceTypeResolver } from "../instance-types/resolver.ts";
import type { JoinCheck } from "../join/join-check.ts";
import type { Settings } from "../settings.ts";
import { getNodeClaim } from "./claim.ts";

interface Dependencies {
  settings: Settings;
  resolver: Pick<InstanceTypeResolver, "findPoolTypes">;
  joinCheck: Pick<JoinCheck, "target">;
  nodeClaims: NodeClaimLister;
  nodePools: NodePoolLister;
  nodes: NodeLister;
}

export function findDrift(deps: Dependencies, claim: MachineClaim): DriftReason | undefined {
  const { settings, resolver, joinCheck, nodes } = deps;
  if (isRemovedPool(settings, claim.spec.pool)) return isInStaticNodePool(deps, claim) ? undefined : "PoolRemoved";
  const poolTypes = resolver.findPoolTypes(claim.spec.pool);
  // While nothing can be launched, nothing is marked for replacement.
  if (!poolTypes || !joinCheck.target) return undefined;
  const actual = parseRelease(nodes.byIndex("claim", claim.metadata.name)[0]?.status?.nodeInfo?.kubeletVersion);
  return findMachineDrift(claim, poolTypes, joinCheck.target, actual);
}

/** Karpenter would look for such a node's replacement in its own NodePool. */
function isInStaticNodePool({ nodeClaims, nodePools }: Dependencies, claim: MachineClaim): boolean {
  const name = getNodeClaim(nodeClaims, claim)?.metadata.labels?.[NODE_POOL_LABEL];
  return nodePools.get(name ?? "")?.spec.replicas !== undefined;
}
