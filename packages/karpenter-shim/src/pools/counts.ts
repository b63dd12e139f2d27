// What a pool's nodes need, by the caches.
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
import { type Context, parseClaimName } from "../informers.ts";

/** How many nodes the static NodePools on a class lack, the tenant's own included. */
export function countMissingStaticNodes({ nodePools, nodeClaims, claims }: Context, className: string): number {
  const hasMachine = (nodeClaim: NodeClaim): boolean =>
    !isDeleting(nodeClaim) &&
    claims.byIndex("nodeClaimUid", nodeClaim.metadata.uid ?? "").some((claim) => !isRefused(claim));
  const statics = nodePools
    .list()
    .filter(({ spec }) => spec.replicas && spec.template.spec.nodeClassRef.name === className);
  const lacks = statics.map(({ metadata, spec }) => {
    const own = nodeClaims
      .byIndex("class", className)
      .filter((each) => each.metadata.labels?.[NODE_POOL_LABEL] === metadata.name);
    return Math.max(0, (spec.replicas ?? 0) - own.filter(hasMachine).length);
  });
  return lacks.reduce((sum, lack) => sum + lack, 0);
}

/** The sizes of the nodes that wait to be replaced. None while a machine comes or goes, which is what fills a pool briefly. */
export function listNodesToReplace(
  { nodeClaims, claims, nodes, settings }: Context,
  className: string,
): ResourceList[] {
  const all = nodeClaims.byIndex("class", className);
  if (all.some((nodeClaim) => isDeleting(nodeClaim) || !isConditionTrue(nodeClaim, "Initialized"))) return [];
  return all.flatMap((nodeClaim) => {
    const name = parseClaimName(nodeClaim.status?.providerID, settings) ?? "";
    const ready = findCondition(nodes.byIndex("claim", name)[0] ?? {}, "Ready");
    const unreadyMs = ready?.status === "True" ? 0 : Date.now() - Date.parse(ready?.lastTransitionTime ?? "");
    const isDue =
      isConditionTrue(nodeClaim, "Drifted") || (settings.repair.enabled && unreadyMs > settings.repair.after);
    const claim = claims.get(`${settings.claimNamespace}/${name}`);
    return isDue && claim && !isConditionTrue(nodeClaim, "DisruptionReason") ? [getChargedResources(claim)] : [];
  });
}
