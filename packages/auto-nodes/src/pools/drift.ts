// A machine has drifted when it differs from what it would be created from today. Missing information is never drift.
import { CAPACITY_TYPE_LABEL, isBrokenType, type MachineClaim } from "@nodeyard/types";
import { getAnnotation, getNodeLabels } from "./claim-annotations.ts";
import type { MachineType } from "./machine-type.ts";
import { findMachineType, type PoolInstanceTypes } from "./pool-types.ts";
import { getMinorVersion } from "./releases.ts";

export type DriftReason =
  | "PoolRemoved"
  | "TypeNotInPool"
  | "TemplateChanged"
  | "TypeChanged"
  | "PropertiesChanged"
  | "KubernetesVersionChanged"
  | "EndpointChanged";

/** What a machine would join today. */
export interface DriftTarget {
  version?: string;
  publishedEndpoint?: string;
}

/** For a machine whose pool the config has. `actual` is the version that its kubelet reports. */
export function findMachineDrift(
  claim: MachineClaim,
  poolTypes: PoolInstanceTypes,
  { version: wanted, publishedEndpoint }: DriftTarget,
  actual: string | undefined,
): DriftReason | undefined {
  const asked = getAnnotation(claim, "version");
  const needsUpgrade = wanted !== undefined && !poolTypes.pool.keepsVersion && isOutdated({ asked, actual, wanted });
  const reason = findTypeDrift(claim, poolTypes) ?? (needsUpgrade ? "KubernetesVersionChanged" : undefined);
  return reason ?? findEndpointDrift(claim, publishedEndpoint);
}

export function findEndpointDrift(claim: MachineClaim, published: string | undefined): DriftReason | undefined {
  const joined = getAnnotation(claim, "endpoint");
  return joined && published && joined !== published ? "EndpointChanged" : undefined;
}

export function findTypeDrift(claim: MachineClaim, poolTypes: PoolInstanceTypes): DriftReason | undefined {
  const type = findMachineType(poolTypes, claim);
  if (!type) return "TypeNotInPool";
  const built = claim.spec.capacityType ?? (type.isSpotByProperty ? type.capacityType : "on-demand");
  if (built !== type.capacityType) return "TypeChanged";
  // A broken type may be published without its template or its size.
  if (isBrokenType(type) && !type.templateHash) return undefined;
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
