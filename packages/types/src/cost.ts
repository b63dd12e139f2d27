import { toNumber } from "./quantity.ts";
import { getAmount, type ResourceList } from "./resource-list.ts";
import { isRefused, type MachineClaim } from "./resources/machine-claim.ts";
import type { NodeProvider } from "./resources/node-provider.ts";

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

/** Prices are exact to nine decimals. */
const COST_DECIMALS = 9;
const COST_FORMAT = new Intl.NumberFormat("en-US", { useGrouping: false, maximumFractionDigits: COST_DECIMALS });

/** A plain decimal: 0.134, and never 1e-7 or 0.30000000000000004. */
export function formatCost(cost: number): string {
  return COST_FORMAT.format(cost);
}

/** In billionths, so that sums and products are exact. */
export function toNanoCost(cost: number): bigint {
  const [whole = "", fraction = ""] = formatCost(cost).split(".");
  return BigInt(whole + fraction.padEnd(COST_DECIMALS, "0"));
}

/** 0.1 and 0.2 give 0.3. An unknown cost adds nothing, and a negative one subtracts. */
export function sumCosts(costs: Iterable<number | undefined>): number {
  const total = [...costs].reduce((sum, cost) => sum + toNanoCost(cost ?? 0), 0n);
  return Number(`${total}e-${COST_DECIMALS}`);
}

/** What an hour of a node type costs now. Undefined if the provider has no such type. */
export function findTypeCost(provider: NodeProvider | undefined, typeName: string): number | undefined {
  return provider?.status?.nodeTypes?.find(({ name }) => name === typeName)?.cost;
}

/** What an hour of a claim's machine costs: the price recorded at its admission, or else its type's. Undefined if unknown. */
export function getClaimCost(claim: MachineClaim, provider: NodeProvider | undefined): number | undefined {
  return isRefused(claim) ? 0 : (claim.status?.cost ?? findTypeCost(provider, claim.spec.typeRef));
}
