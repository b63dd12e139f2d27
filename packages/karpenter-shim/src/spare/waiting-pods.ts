// Whether pending pods wait for capacity that spare capacity takes. A pod that fits a spare node needs none of this: it preempts.
import {
  type CapacityLookup,
  DEPRECATED_LABELS,
  type MachineType,
  type OfferingCapacity,
} from "@nodeyard/auto-nodes/pools";
import type { Pool } from "@nodeyard/config/karpenter-shim";
import {
  canMatch,
  findCondition,
  findUntoleratedTaint,
  fits,
  getNodeSelectors,
  isDeleting,
  isPlaceholder,
  type MachineClaim,
  NODE_POOL_LABEL,
  type Pod,
  type PodSpec,
  sumPodRequests,
  type Taint,
} from "@nodeyard/types";

/** One type of one dynamic pool. */
export interface Supply {
  pool: Pool;
  type: MachineType;
  taints: Taint[];
  capacity: OfferingCapacity;
  hasStartingMachine: boolean;
}

export interface Demand {
  /** The UIDs of the pods for which no pool can launch a machine, while this one's spare capacity is in the way. */
  blocked: string[];
  /** Those for which one could be launched, and none is starting. */
  launchable: string[];
  /** Whether deleting the machine would free capacity for a blocked pod. */
  isInTheWay: (claim: MachineClaim) => boolean;
}

/** That of its best zone. */
export function getTypeCapacity(type: MachineType, getCapacity: CapacityLookup): OfferingCapacity {
  const all = type.zones.map((zone) => getCapacity(type, zone));
  return all.find(({ count }) => count > 0) ?? all.find(isFull) ?? { count: 0, isHealthy: false };
}

export function isFull({ count, isHealthy }: OfferingCapacity): boolean {
  return count === 0 && isHealthy;
}

export function isWaiting(pod: Pod): boolean {
  const isUnschedulable = findCondition(pod, "PodScheduled")?.reason === "Unschedulable";
  return isUnschedulable && !pod.status?.nominatedNodeName && !isDeleting(pod) && !isPlaceholder(pod);
}

/** `machines` are those that hold the pool's spare capacity. */
export async function computeDemand(
  pool: Pool,
  machines: MachineClaim[],
  pods: AsyncIterable<Pod> | Pod[],
  supplies: Supply[],
): Promise<Demand> {
  const [blocked, launchable, wanted] = [[] as string[], [] as string[], new Set<Supply>()];
  const isAtOwnLimit = (supply: Supply): boolean => supply.pool === pool && !!supply.capacity.cause?.limit;
  const isSoldOut = ({ pool: { provider }, type, capacity }: Supply, { spec }: MachineClaim): boolean =>
    !capacity.cause?.limit && provider === spec.providerRef && type.name === spec.typeRef;
  const held = supplies.filter(
    (supply) => isFull(supply.capacity) && (isAtOwnLimit(supply) || machines.some((claim) => isSoldOut(supply, claim))),
  );
  for await (const { metadata, spec } of pods) {
    const suitable = spec ? supplies.filter(createPodFilter(spec)) : [];
    if (suitable.some(({ hasStartingMachine }) => hasStartingMachine)) continue;
    if (suitable.some(({ capacity }) => capacity.count > 0)) {
      launchable.push(metadata.uid ?? "");
    } else if (suitable.some((supply) => held.includes(supply))) {
      blocked.push(metadata.uid ?? "");
      for (const supply of suitable) wanted.add(supply);
    }
  }
  const isInTheWay = (claim: MachineClaim): boolean =>
    held.some((supply) => wanted.has(supply) && (isAtOwnLimit(supply) || isSoldOut(supply, claim)));
  return { blocked, launchable, isInTheWay };
}

/** By size, taints and labels. Karpenter checks more, so it may still refuse the pod. */
export function createPodFilter(spec: PodSpec): (supply: Supply) => boolean {
  const [requests, selectors] = [sumPodRequests(spec), getNodeSelectors(spec)];
  return ({ pool, type, taints }) => {
    const fixed = new Map(Object.entries({ ...pool.nodeLabels, [NODE_POOL_LABEL]: pool.name }));
    const getValues = (key: string): (string | undefined)[] =>
      fixed.has(key) ? [fixed.get(key)] : (type.labels.get(DEPRECATED_LABELS.get(key) ?? key) ?? [undefined]);
    return (
      fits(requests, type.allocatable) &&
      !findUntoleratedTaint(taints, spec.tolerations) &&
      canMatch(selectors, getValues)
    );
  };
}
