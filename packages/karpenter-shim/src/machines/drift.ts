// A machine has drifted when it differs from what it would be made from today. Missing information is never drift.
import { CAPACITY_TYPE_LABEL, type MachineClaim, NODE_POOL_LABEL } from "@nodeyard/types";
import type { Stock } from "../catalogue/catalogue.ts";
import type { MachineType } from "../catalogue/machine-type.ts";
import { type Context, isRemovedPool } from "../context.ts";
import { getMinorVersion, parseRelease } from "../join/version.ts";
import { annotationOf, nodeLabelsOf } from "./claim.ts";

type Sources = Pick<Context, "settings" | "catalogue">;

function stockOf({ settings, catalogue }: Sources, claim: MachineClaim): Stock | undefined {
  const pool = settings.pools.get(claim.spec.pool);
  const stock = pool && catalogue.forPool(pool);
  return stock && "types" in stock ? stock : undefined;
}

function typeIn({ pool, types }: Stock, { spec }: MachineClaim): MachineType | undefined {
  return pool.provider === spec.providerRef ? types.find(({ name }) => name === spec.typeRef) : undefined;
}

/** The machine's type as it is now, if its pool still has it. */
export function typeOf(sources: Sources, claim: MachineClaim): MachineType | undefined {
  const stock = stockOf(sources, claim);
  return stock && typeIn(stock, claim);
}

export function driftOf(context: Context, claim: MachineClaim): string | undefined {
  if (isRemovedPool(context.settings, claim.spec.pool)) return isStatic(context, claim) ? undefined : "PoolRemoved";
  const stock = stockOf(context, claim);
  const { target } = context.joinCheck;
  // While nothing can be launched, nothing is marked for replacement.
  if (!stock || !target) return undefined;
  const actual = parseRelease(context.nodes.lookUp("claim", claim.metadata.name)[0]?.status?.nodeInfo?.kubeletVersion);
  const versions = { asked: annotationOf(claim, "version"), actual, wanted: target.version };
  const isUpgradeDue = !stock.pool.keepsVersion && isOutdated(versions);
  return typeDrift(claim, stock) ?? (isUpgradeDue ? "KubernetesVersionChanged" : undefined);
}

/** Karpenter would look for such a node's replacement in its own NodePool. */
function isStatic({ nodeClaims, nodePools }: Context, claim: MachineClaim): boolean {
  const name = nodeClaims.get(annotationOf(claim, "nodeClaim") ?? "")?.metadata.labels?.[NODE_POOL_LABEL];
  return nodePools.get(name ?? "")?.spec.replicas !== undefined;
}

export function typeDrift(claim: MachineClaim, stock: Stock): string | undefined {
  const type = typeIn(stock, claim);
  if (!type) return "TypeNotInPool";
  // A broken type may be published without its template or its size.
  if (type.available === 0 && !type.full && !type.templateHash) return undefined;
  const [template, shape] = [annotationOf(claim, "templateHash"), annotationOf(claim, "shape")];
  if (template && type.templateHash && template !== type.templateHash) return "TemplateChanged";
  if (shape && shape !== type.shape) return "TypeChanged";
  return hasOtherProperties(claim, stock, type) ? "PropertiesChanged" : undefined;
}

/** A property that a type has gained since is no reason to replace its nodes. One that a pool has gained is. */
function hasOtherProperties(claim: MachineClaim, { pool }: Stock, type: MachineType): boolean {
  const given = claim.spec.properties ?? {};
  const allows = (key: string, value: string): boolean =>
    type.choices.some(({ keys, values }) => keys.includes(key) && values.includes(value));
  const labels = Object.entries(nodeLabelsOf(claim)).filter(([key]) => key !== CAPACITY_TYPE_LABEL);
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
