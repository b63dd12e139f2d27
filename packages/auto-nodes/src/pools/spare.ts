// What a pool's types mean for its spare capacity.
import { fits, formatSpare, getAmount, type Spare } from "@nodeyard/types";
import type { MachineType } from "./machine-type.ts";
import type { PoolInstanceTypes } from "./pool-types.ts";

export interface SpareProblem {
  reason: "NoFittingType" | "AboveLimit";
  message: string;
}

export function listSpareTypes({ resources = {} }: Spare, types: MachineType[]): MachineType[] {
  return types.filter(({ allocatable }) => fits(resources, allocatable));
}

/** How many of the spare nodes or pods one machine holds, if no DaemonSet takes any of it. */
export function countSparePerMachine({ resources }: Spare, { allocatable, maxPods }: MachineType): number {
  if (!resources) return 1;
  const requested = Object.keys(resources).filter((name) => getAmount(resources, name) > 0n);
  return Math.min(
    maxPods,
    ...requested.map((name) => Number(getAmount(allocatable, name) / getAmount(resources, name))),
  );
}

/** Why the pool could never have all of it, even with no workload. */
export function findSpareProblem({ pool: { spare, limits }, types }: PoolInstanceTypes): SpareProblem | undefined {
  if (!spare) return undefined;
  const fitting = listSpareTypes(spare, types);
  if (fitting.length === 0) {
    const message = `No node type of the pool has capacity for ${formatSpare({ ...spare, count: 1 })}, after the kubelet's reservations. Lower spare.resources, or allow a larger type.`;
    return { reason: "NoFittingType", message };
  }
  // If even the type that needs the least of a resource passes its limit, so does every mix of types.
  const exceeded = Object.keys(limits).find((name) =>
    fitting.every(
      (type) =>
        getAmount(type.charge, name) * BigInt(spare.count) >
        getAmount(limits, name) * BigInt(countSparePerMachine(spare, type)),
    ),
  );
  if (!exceeded) return undefined;
  const message = `The machines for ${formatSpare(spare)} would pass the pool's limit on ${exceeded}. Lower spare, or raise limits.${exceeded}.`;
  return { reason: "AboveLimit", message };
}
