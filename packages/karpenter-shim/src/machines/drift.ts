// Applies the drift rules to what the caches hold.
import {
  type DriftReason,
  findMachineDrift,
  getAnnotation,
  isRemovedPool,
  parseRelease,
  sanitizeReason,
} from "@nodeyard/auto-nodes/pools";
import { findCondition, type MachineClaim, type Node, NODE_POOL_LABEL, type NodeClaim } from "@nodeyard/types";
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

/** The annotations that show on the host what drift depends on in the tenant. Most machines need none. */
export function buildDriftAnnotations(
  claim: MachineClaim,
  nodeClaim: NodeClaim,
  node: Node | undefined,
): Partial<Record<"drift" | "ownNodePool" | "kubeletVersion", string>> {
  const drifted = findCondition(nodeClaim, "Drifted");
  const nodePool = nodeClaim.metadata.labels?.[NODE_POOL_LABEL];
  const actual = parseRelease(node?.status?.nodeInfo?.kubeletVersion);
  const recorded = getAnnotation(claim, "kubeletVersion") ?? getAnnotation(claim, "version");
  return {
    drift: drifted?.status === "True" ? sanitizeReason(drifted.reason, "Drifted") : getAnnotation(claim, "drift") && "",
    ownNodePool: nodePool === claim.spec.pool ? undefined : nodePool,
    kubeletVersion: actual === recorded ? undefined : actual,
  };
}
