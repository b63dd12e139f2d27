// The status of a configured pool's MachineClass: whether the pool can get the machines that it needs, and if not, why.
import {
  type CapacityLookup,
  findSizeProblem,
  formatCauses,
  getCapacityState,
  type MachineType,
  type PoolInstanceTypes,
} from "@nodeyard/auto-nodes/pools";
import { type Condition, fits, getDevices, isBrokenType, type ResourceList, type StatusUpdate } from "@nodeyard/types";
import { shouldPauseProvisioning } from "../workarounds/static-pool.ts";

export interface NodeDemand {
  missingStaticNodes: number;
  /** The size of each node that has drifted or needs repair, and is not being replaced. */
  nodesToReplace: ResourceList[];
}

export function buildPoolStatus(
  poolTypes: PoolInstanceTypes,
  getCapacity: CapacityLookup,
  { missingStaticNodes, nodesToReplace }: NodeDemand,
): StatusUpdate {
  const { types } = poolTypes;
  const replaceable = buildReplaceableCondition(poolTypes, getCapacity, nodesToReplace);
  if (shouldPauseProvisioning(missingStaticNodes, getCapacityState(types, getCapacity))) {
    const message = `Waiting for capacity for ${missingStaticNodes} more of the static nodes (${formatTypeCauses(types, getCapacity)}).`;
    return { phase: "Pending", reason: "NoCapacity", message, conditions: [replaceable] };
  }
  const message = replaceable.message ?? formatReadyMessage(types, getCapacity);
  return { phase: "Available", reason: "Ready", message, conditions: [replaceable] };
}

/** Karpenter itself says only that no offering is available. */
function formatReadyMessage(types: MachineType[], getCapacity: CapacityLookup): string {
  const broken = types.filter(isBrokenType);
  if (broken.length === 0) return "The pool is ready.";
  const share = broken.length === types.length ? "All" : "Some";
  const advice = broken.every(findSizeProblem)
    ? "Check their resources and the kubelet's reservations on the host."
    : "The NodeProvider on the host says why.";
  return `${share} of its node types are unavailable (${formatTypeCauses(broken, getCapacity)}). ${advice}`;
}

function buildReplaceableCondition(
  { pool, types }: PoolInstanceTypes,
  getCapacity: CapacityLookup,
  nodesToReplace: ResourceList[],
): Condition {
  const type = "Replaceable";
  for (const size of nodesToReplace) {
    const replacements = listReplacementTypes(types, size);
    const state = getCapacityState(replacements, getCapacity);
    if (state === "available" || (state === "full" && pool.deleteFirst)) continue;
    const advice =
      state === "full" ? "Add capacity for one more, or set deleteFirst on the pool." : "See the provider on the host.";
    const causes = formatTypeCauses(replacements, getCapacity) || "no type has its devices";
    const message = `A node is due for replacement, and no machine is available for it (${causes}). ${advice}`;
    return { type, status: "False", reason: "ReplacementBlocked", message };
  }
  return { type, status: "True", reason: "NotBlocked" };
}

export function listReplacementTypes(types: MachineType[], size: ResourceList): MachineType[] {
  return types.filter(({ capacity }) => fits(getDevices(size), capacity));
}

function formatTypeCauses(types: MachineType[], getCapacity: CapacityLookup): string {
  return formatCauses(types.map((type) => [type.name, getCapacity(type, type.zones[0] ?? "").cause]));
}
