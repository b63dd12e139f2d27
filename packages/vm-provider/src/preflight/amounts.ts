import { formatQuantity, ONE, parseQuantity, type Quantity, type ResourceList } from "@nodeyard/types";

/** Resources as plain numbers, because they are compared for every type on every host. CPU is in millicores. */
export type Amounts = Record<string, number>;

export const MIB = 2 ** 20;

export function toBytes(quantity: Quantity = 0): number {
  return Number(parseQuantity(quantity) / ONE);
}

/** Includes the names that a quota uses. */
function isCpu(name: string): boolean {
  return name === "cpu" || name === "requests.cpu" || name === "limits.cpu";
}

export function toAmounts(resources: ResourceList = {}): Amounts {
  const read = ([name, quantity]: [string, Quantity]): [string, number] => [
    name,
    isCpu(name) ? Number((parseQuantity(quantity) * 1000n) / ONE) : toBytes(quantity),
  ];
  return Object.fromEntries(Object.entries(resources).map(read));
}

/** Rounded, for messages. */
export function formatBytes(bytes: number): string {
  return bytes >= 1024 * MIB ? `${Number((bytes / 1024 / MIB).toFixed(1))}Gi` : `${Math.round(bytes / MIB)}Mi`;
}

export function formatAmount(name: string, amount: number): string {
  if (isCpu(name)) return formatQuantity((BigInt(Math.round(amount)) * ONE) / 1000n);
  return /(^|[./])(memory$|(ephemeral-)?storage$|hugepages-)/.test(name) ? formatBytes(amount) : String(amount);
}

/** How many times the requests fit into what is free. */
export function countFits(free: Amounts, requests: Amounts): number {
  let times = Infinity;
  for (const name in requests) {
    if (requests[name]) times = Math.min(times, (free[name] ?? 0) / requests[name]);
  }
  return Math.max(0, Math.floor(times));
}

export function add(total: Amounts, part: Amounts, factor = 1): Amounts {
  for (const name in part) total[name] = (total[name] ?? 0) + factor * (part[name] ?? 0);
  return total;
}
