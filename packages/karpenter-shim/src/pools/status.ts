// Whether a pool can get the machines that it needs, and if not, what the tenant is told.
import { type Condition, fits, getDevices, type ResourceList } from "@nodeyard/types";
import { type CapacityLookup, formatCauses } from "../instance-types/capacity.ts";
import type { MachineType } from "../instance-types/machine-type.ts";
import type { PoolInstanceTypes } from "../instance-types/resolver.ts";
import { findSizeProblem } from "../instance-types/size.ts";
import type { NotReadyReason } from "../not-ready-reason.ts";

/** `full`: giving back a machine would make room for another. `closed`: not even that would. */
export type CapacityState = "open" | "full" | "closed";

export function getCapacityState(types: MachineType[], getCapacity: CapacityLookup): CapacityState {
  const all = types.flatMap((type) => type.zones.map((zone) => getCapacity(type, zone)));
  if (all.some(({ count }) => count > 0)) return "open";
  return all.some(({ isHealthy: isSound }) => isSound) ? "full" : "closed";
}

function formatTypeCauses(types: MachineType[], getCapacity: CapacityLookup): string {
  return formatCauses(types.map((type) => [type.name, getCapacity(type, type.zones[0] ?? "").cause ?? "no room"]));
}

/** Karpenter itself says only that no offering is available. */
export function formatReadyMessage({ types }: PoolInstanceTypes, getCapacity: CapacityLookup): string {
  const blocked = types.filter(({ available, full }) => available === 0 && !full);
  if (blocked.length === 0) return "The pool is ready.";
  const share = blocked.length === types.length ? "None of its node types can" : "Some of its node types cannot";
  const advice = blocked.every(findSizeProblem)
    ? "Check their resources and the kubelet's reservations on the host."
    : "The NodeProvider on the host says why.";
  return `${share} be had now (${formatTypeCauses(blocked, getCapacity)}). ${advice}`;
}

/** Karpenter claims a static pool's missing nodes in a tight loop, unless its class is not ready. */
export function findStaticShortage(
  { types }: PoolInstanceTypes,
  getCapacity: CapacityLookup,
  missing: number,
): NotReadyReason | undefined {
  if (missing <= 0 || getCapacityState(types, getCapacity) === "open") return undefined;
  return {
    reason: "NoCapacity",
    message: `Waiting for room for ${missing} more of the static nodes (${formatTypeCauses(types, getCapacity)}).`,
  };
}

/** `due` holds the size of each node that has drifted or needs repair, and is not being replaced. */
export function buildReplaceableCondition(
  { pool, types }: PoolInstanceTypes,
  getCapacity: CapacityLookup,
  due: ResourceList[],
): Condition {
  const type = "Replaceable";
  for (const size of due) {
    const replacements = types.filter(({ capacity }) => fits(getDevices(size), capacity));
    const capacityState = getCapacityState(replacements, getCapacity);
    if (capacityState === "open" || (capacityState === "full" && pool.deleteFirst)) continue;
    const fix =
      capacityState === "full"
        ? "Make room for one more, or set deleteFirst on the pool."
        : "See the provider on the host.";
    const causes = formatTypeCauses(replacements, getCapacity) || "no type has its devices";
    const message = `A node is due for replacement, and no machine can be had for that (${causes}). ${fix}`;
    return { type, status: "False", reason: "ReplacementBlocked", message };
  }
  return { type, status: "True", reason: "NotBlocked" };
}
