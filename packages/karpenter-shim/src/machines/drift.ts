// A machine has drifted when it differs from what it would be made from today. Missing information is never drift.
import { CAPACITY_TYPE_LABEL, type MachineClaim, NODE_POOL_LABEL } from "@nodeyard/types";
import { type Context, isRemovedPool } from "../informers.ts";
import type { MachineType } from "../instance-types/machine-type.ts";
import type { PoolInstanceTypes } from "../instance-types/resolver.ts";
import { getMinorVersion, parseRelease } from "../join/version.ts";
import { getAnnotation, getNodeLabels } from "./claim.ts";

type Sources = Pick<Context, "settings" | "catalogue">;

function stockOf({ settings, catalogue }: Sources, claim: MachineClaim): PoolInstanceTypes | undefined {
  const pool = settings.pools.get(claim.spec.pool);
  const poolTypes = pool && catalogue.resolve(pool);
  return poolTypes && "types" in poolTypes ? poolTypes : undefined;
}

function typeIn({ pool, types }: PoolInstanceTypes, { spec }: MachineClaim): MachineType | undefined {
  return pool.provider === spec.providerRef ? types.find(({ name }) => name === spec.typeRef) : undefined;
}

/** The machine's type as it is now, if its pool still has it. */
export function typeOf(sources: Sources, claim: MachineClaim): MachineType | undefined {
  const poolTypes = stockOf(sources, claim);
  return poolTypes && typeIn(poolTypes, claim);
}

export function findDrift(context: Context, claim: MachineClaim): string | undefined {
  if (isRemovedPool(context.settings, claim.spec.pool)) return isStatic(context, claim) ? undefined : "PoolRemoved";
  const poolTypes = stockOf(context, claim);
  const { target } = context.joinCheck;
  // While nothing can be launched, nothing is marked for replacement.
  if (!poolTypes || !target) return undefined;
  const actual = parseRelease(context.nodes.byIndex("claim", claim.metadata.name)[0]?.status?.nodeInfo?.kubeletVersion);
  const versions = { asked: getAnnotation(claim, "version"), actual, wanted: target.version };
  const isUpgradeDue = !poolTypes.pool.keepsVersion && isOutdated(versions);
  return findTypeDrift(claim, poolTypes) ?? (isUpgradeDue ? "KubernetesVersionChanged" : undefined);
}

/** Karpenter would look for such a node's replacement in its own NodePool. */
function isStatic({ nodeClaims, nodePools }: Context, claim: MachineClaim): boolean {
  const name = nodeClaims.get(getAnnotation(claim, "nodeClaim") ?? "")?.metadata.labels?.[NODE_POOL_LABEL];
  return nodePools.get(name ?? "")?.spec.replicas !== undefined;
}

export function findTypeDrift(claim: MachineClaim, poolTypes: PoolInstanceTypes): string | undefined {
  const type = typeIn(poolTypes, claim);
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
  const allows = (key: string, value: string): boolean =>
    type.choices.some(({ keys, values }) => keys.includes(key) && values.includes(value));
  const labels = Object.entries(getNodeLabels(claim)).filter(([key]) => key !== CAPACITY_TYPE_LABEL);
  return (
    Object.keys(pool.properties).some((key) => !Object.hasOwn(given, key)) ||
    Object.entries(given).some(([key, value]) => pool.properties[key] !== value && !allows(key, value)) ||
    labels.some(([key, value]) => type.labels.get(key)?.includes(value) === false)
  );
}

/** It goes by what was asked for, so that a fresh node never drifts, whatever its image holds. */
export function isOutdated({ asked, actual, wanted }: { asked?: string; actual?: string; wanted: string }): boolean {
  if (!asked || asked === wanted || actual === wanted) return false;
  // An image that brings its own kubelet would bring the same again.
  return !actual || actual === asked || getMinorVersion(actual) !== getMinorVersion(wanted);
}
