import {
  findCondition,
  getChargedResources,
  isConditionTrue,
  isDeleting,
  isRefused,
  NODE_POOL_LABEL,
  type NodeClaim,
  type ResourceList,
} from "@nodeyard/types";
import type { ClaimLister, NodeClaimLister, NodeLister, NodePoolLister } from "../informers.ts";
import { getNodeClaimKey } from "../machines/claim.ts";
import type { Settings } from "../settings.ts";

interface Dependencies {
  settings: Settings;
  claims: ClaimLister;
  nodeClaims: NodeClaimLister;
  nodePools: NodePoolLister;
  nodes: NodeLister;
}

/** Counts, by the caches, the nodes that a pool needs. */
export class NodeCounter {
  constructor(private readonly deps: Dependencies) {}

  /** How many nodes the static NodePools on a class lack, the tenant's own included. */
  countMissingStaticNodes(className: string): number {
    const { nodePools, nodeClaims, claims } = this.deps;
    const hasMachine = (nodeClaim: NodeClaim): boolean =>
      !isDeleting(nodeClaim) &&
      claims.byIndex("nodeClaimUid", nodeClaim.metadata.uid ?? "").some((claim) => !isRefused(claim));
    let missing = 0;
    for (const { metadata, spec } of nodePools.list()) {
      if (!spec.replicas || spec.template.spec.nodeClassRef.name !== className) continue;
      const own = nodeClaims
        .byIndex("class", className)
        .filter((each) => each.metadata.labels?.[NODE_POOL_LABEL] === metadata.name);
      missing += Math.max(0, spec.replicas - own.filter(hasMachine).length);
    }
    return missing;
  }

  /** The sizes of the nodes that wait to be replaced. None while a machine starts or stops, which fills a pool only briefly. */
  listNodesToReplace(className: string, now = Date.now()): ResourceList[] {
    const { nodeClaims, claims, nodes, settings } = this.deps;
    const all = nodeClaims.byIndex("class", className);
    if (all.some((nodeClaim) => isDeleting(nodeClaim) || !isConditionTrue(nodeClaim, "Initialized"))) return [];
    return all.flatMap((nodeClaim) => {
      const name = getNodeClaimKey(nodeClaim, settings) ?? "";
      const ready = findCondition(nodes.byIndex("claim", name)[0] ?? {}, "Ready");
      const unreadyMs = ready?.status === "True" ? 0 : now - Date.parse(ready?.lastTransitionTime ?? "");
      const isDue =
        isConditionTrue(nodeClaim, "Drifted") || (settings.repair.enabled && unreadyMs > settings.repair.after);
      const claim = claims.get(`${settings.claimNamespace}/${name}`);
      return isDue && claim && !isConditionTrue(nodeClaim, "DisruptionReason") ? [getChargedResources(claim)] : [];
    });
  }
}
