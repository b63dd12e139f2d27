// The types that a pool may use, of those that its provider publishes.
import { randomUUID } from "node:crypto";
import type { Pool } from "@nodeyard/config/karpenter-shim";
import {
  allowsNamespace,
  CAPACITY_TYPE_LABEL,
  computeDigest,
  formatSelector,
  isLabelValue,
  isSpot,
  type MachineClaim,
  type NodeProvider,
  type PublishedType,
  type ResourceList,
} from "@nodeyard/types";
import { findUnusableCloudInit } from "./cloud-init-support.ts";
import type { KubeletSettings } from "./kubelet-settings.ts";
import { findLabelConflict } from "./label-conflict.ts";
import { buildMachineType, type MachineType, type TypeVersion } from "./machine-type.ts";
import { expandRequirements, listChoices, narrowChoices, type PropertyChoice } from "./properties.ts";
import type { PoolSettings } from "./settings.ts";
import { resolvePurchase } from "./spot.ts";

/** A pool with the types that it may use, cheapest first, and spot first at the same cost. It is replaced whole when any of them changes. */
export interface PoolInstanceTypes {
  pool: Pool;
  types: MachineType[];
  /** Unique to this version of the list. */
  id: string;
  /** Of what machines are made from. It stays the same when only prices or availability change. */
  digest: string;
}

/** Why a pool has no types. The tenant reads it, so it names nothing on the host. */
export interface NoTypesReason {
  reason:
    "ProviderNotFound" | "NotAllowed" | "NoCatalogue" | "NoMatchingType" | "LabelConflict" | "CloudInitUnsupported";
  message: string;
}

export interface TypeSources {
  settings: Pick<PoolSettings, "claimNamespace" | "join" | "kubelet">;
  kubelet: KubeletSettings;
  getMeasured: (version: TypeVersion) => ResourceList | undefined;
}

export function buildPoolTypes(
  pool: Pool,
  provider: NodeProvider | undefined,
  { settings, kubelet: effective, getMeasured }: TypeSources,
): PoolInstanceTypes | NoTypesReason {
  const { claimNamespace } = settings;
  const subject = `NodeProvider "${pool.provider}"`;
  if (!provider) {
    return {
      reason: "ProviderNotFound",
      message: `${subject} does not exist on the host. Create it, or name another.`,
    };
  }
  if (!allowsNamespace(provider, claimNamespace)) {
    return { reason: "NotAllowed", message: `${subject} does not serve this tenant. Add it to allowedNamespaces.` };
  }
  const published = provider.status?.nodeTypes ?? [];
  if (published.length === 0) {
    return { reason: "NoCatalogue", message: `${subject} has published no node types. See its status on the host.` };
  }
  const kubelet = { written: settings.kubelet, effective };
  const types = published
    .flatMap((type) => buildMachineType(type, pool, kubelet, getMeasured) ?? [])
    .sort((a, b) => a.cost - b.cost || +isSpot(b) - +isSpot(a) || (a.name < b.name ? -1 : 1));
  if (types.length > 0) {
    const conflict = findLabelConflict(pool, types);
    if (conflict) return { reason: "LabelConflict", message: conflict };
    const unusable = findUnusableCloudInit(settings.join, pool.name, provider, types);
    if (unusable) return unusable;
    const versions = types.map(({ templateHash, shape, choices }) => [templateHash, shape, choices]);
    return { pool, types, id: randomUUID(), digest: computeDigest([pool.provider, versions]) };
  }
  return { reason: "NoMatchingType", message: explainNoMatch(subject, pool, published) };
}

export function findMachineType({ pool, types }: PoolInstanceTypes, { spec }: MachineClaim): MachineType | undefined {
  return pool.provider === spec.providerRef ? types.find(({ name }) => name === spec.typeRef) : undefined;
}

function explainNoMatch(subject: string, pool: Pool, published: PublishedType[]): string {
  const purchases = published.map((type) => resolvePurchase(type, pool));
  const choices = published.map((type, index) => {
    const { capacityType = "spot", withheld } = purchases[index] ?? {};
    return listChoices(type, pool, withheld ? "spot" : capacityType);
  });
  // A type that meets the requirements has been left out for being spot.
  const suitable = choices.findIndex((each) => narrowChoices(each, expandRequirements(pool)));
  if (suitable < 0) return `No node type of ${subject} has ${explainMismatch(pool, choices)}`;
  const fix = purchases[suitable]
    ? "A dynamic pool with deleteFirst cannot use them. Remove deleteFirst."
    : `To allow them, name spot in a requirement on ${CAPACITY_TYPE_LABEL}.`;
  return `Only spot types of ${subject} suit this pool. ${fix}`;
}

const MAX_VALUES = 30;

function explainMismatch(pool: Pool, choices: PropertyChoice[][]): string {
  const index = expandRequirements(pool).findIndex(
    (requirement) => !choices.some((type) => narrowChoices(type, [requirement])),
  );
  const unmet = pool.requirements[index];
  if (!unmet) return `all of ${formatSelector(pool.requirements)}. Drop one of them.`;
  const found = choices.flat().flatMap(({ keys, values }) => (keys.includes(unmet.key) ? values : []));
  // The tenant must not see a value that cannot be a label.
  const values = [...new Set(found.filter(isLabelValue))].sort();
  const more = values.splice(MAX_VALUES).length;
  const known =
    values.length > 0
      ? `Its values are ${values.join(", ")}${more ? ` and ${more} more` : ""}.`
      : "Check the property's name and values.";
  return `${formatSelector([unmet])}. ${found.length > 0 ? known : "None has that property."}`;
}
