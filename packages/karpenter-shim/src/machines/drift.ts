// A machine has drifted when it differs from what it would be created from today. Missing information is never drift.
import { CAPACITY_TYPE_LABEL, type MachineClaim, NODE_POOL_LABEL } from "@nodeyard/types";
import type { NodeClaimLister, NodeLister, NodePoolLister } from "../informers.ts";
import type { MachineType } from "../instance-types/machine-type.ts";
import { findMachineType, type InstanceTypeResolver, type PoolInstanceTypes } from "../instance-types/resolver.ts";
import type { JoinCheck } from "../join/join-check.ts";
import { getMinorVersion, parseRelease } from "../join/version.ts";
import { isRemovedPool, type Settings } from "../settings.ts";
import { getAnnotation, getNodeClaim, getNodeLabels } from "./claim.ts";

export type DriftReason =
  | "PoolRemoved"
  | "TypeNotInPool"
  | "TemplateChanged"
  | "TypeChanged"
  | "PropertiesChanged"
  | "KubernetesVersionChanged"
  | "EndpointChanged";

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
  const versions = { asked: getAnnotation(claim, "version"), actual, wanted: joinCheck.target.version };
  const needsUpgrade = !poolTypes.pool.keepsVersion && isOutdated(versions);
  const reason = findTypeDrift(claim, poolTypes) ?? (needsUpgrade ? "KubernetesVersionChanged" : undefined);
  return reason ?? findEndpointDrift(claim, joinCheck.target.publishedEndpoint);
}

export function findEndpointDrift(claim: MachineClaim, published: string | undefined): DriftReason | undefined {
  const joined = getAnnotation(claim, "endpoint");
  return joined && published && joined !== published ? "EndpointChanged" : undefined;
}

/** Karpenter would look for such a node's replacement in its own NodePool. */
function isInStaticNodePool({ nodeClaims, nodePools }: Dependencies, claim: MachineClaim): boolean {
  const name = getNodeClaim(nodeClaims, claim)?.metadata.labels?.[NODE_POOL_LABEL];
  return nodePools.get(name ?? "")?.spec.replicas !== undefined;
}

export function findTypeDrift(claim: MachineClaim, poolTypes: PoolInstanceTypes): DriftReason | undefined {
  const type = findMachineType(poolTypes, claim);
  if (!type) return "TypeNotInPool";
  // A broken type may be published without its template or its size.
  if (type.available === 0 && !type.full && !type.templateHash) return undefined;
  const [template, shape] = [getAnnotation(claim, "templateHash"), getAnnotation(claim, "shape")];
  if (template && type.templateHash && template !== type.templateHash) return "TemplateChanged";
  if (shape && shape !== type.shape) return "TypeChanged";
  return hasOtherProperties(claim, poolTypes, type) ? "PropertiesChanged" : undefined;
}

/** A property that a type has gained since is no reason to replace its nodes. One that a pool has gained is. */
function hasOtherProperties(claim: MachineClaim, { pool }: PoolInstanceTypes, type: MachineType): boolean {
  const given = claim.spec.properties ?? {};
  const isAllowed = (key: string, value: string): boolean =>
    type.choices.some(({ keys, values }) => keys.includes(key) && values.includes(value));
  const labels = Object.entries(getNodeLabels(claim)).filter(([key]) => key !== CAPACITY_TYPE_LABEL);
  return (
    Object.keys(pool.properties).some((key) => !Object.hasOwn(given, key)) ||
    Object.entries(given).some(([key, value]) => pool.properties[key] !== value && !isAllowed(key, value)) ||
    labels.some(([key, value]) => type.labels.get(key)?.includes(value) === false)
  );
}

/** Compares the version that the claim asked for, so that a new node never drifts, whatever its image holds. */
export function isOutdated({ asked, actual, wanted }: { asked?: string; actual?: string; wanted: string }): boolean {
  if (!asked || asked === wanted || actual === wanted) return false;
  // An image that brings its own kubelet would bring the same again.
  return !actual || actual === asked || getMinorVersion(actual) !== getMinorVersion(wanted);
}
