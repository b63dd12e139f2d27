import { toNumber } from "./quantity.ts";
import { getAmount, type ResourceList } from "./resource-list.ts";

const GIB = 2 ** 30;

/** Every machine has these, so they say nothing about its price. */
const FREE = new Set(["pods", "ephemeral-storage"]);

/** vCluster's default, which keeps a machine with devices for the pods that ask for them. */
export function computeDefaultCost(resources: ResourceList): number {
  const costs = Object.keys(resources).map((name) => {
    const amount = toNumber(getAmount(resources, name));
    if (name === "cpu") return 10 * amount;
    if (name === "memory") return (2 * amount) / GIB;
    return FREE.has(name) || amount === 0 ? 0 : 10_000;
  });
  return Math.ceil(costs.reduce((sum, cost) => sum + cost, 0));
}
