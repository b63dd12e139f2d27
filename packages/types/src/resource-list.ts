import { type Amount, formatQuantity, parseQuantity, type Quantity } from "./quantity.ts";

export type ResourceList = Record<string, Quantity>;

export function getAmount(list: ResourceList, name: string): Amount {
  return parseQuantity(Object.hasOwn(list, name) ? (list[name] ?? 0) : 0);
}

export function sumResources(lists: Iterable<ResourceList>): Record<string, string> {
  const totals = new Map<string, Amount>();
  for (const list of lists) {
    for (const [name, quantity] of Object.entries(list)) {
      totals.set(name, (totals.get(name) ?? 0n) + parseQuantity(quantity));
    }
  }
  return Object.fromEntries([...totals].map(([name, total]) => [name, formatQuantity(total)]));
}

export function multiplyResources(list: ResourceList, count: number): Record<string, string> {
  return Object.fromEntries(
    Object.keys(list).map((name) => [name, formatQuantity(getAmount(list, name) * BigInt(count))]),
  );
}

/** What remains of each resource in `from`, never below zero. */
export function subtractResources(from: ResourceList, taken: ResourceList): Record<string, string> {
  return Object.fromEntries(
    Object.keys(from).map((name) => {
      const remaining = getAmount(from, name) - getAmount(taken, name);
      return [name, formatQuantity(remaining > 0n ? remaining : 0n)];
    }),
  );
}

/** Whether there is enough of everything requested. A resource that is not offered counts as zero. */
export function fits(requests: ResourceList, offered: ResourceList): boolean {
  return Object.keys(requests).every((name) => getAmount(requests, name) <= getAmount(offered, name));
}

/** The first limit that the usage exceeds. A resource without a limit is unlimited. */
export function findExceededLimit(usage: ResourceList, limits: ResourceList): string | undefined {
  return Object.keys(limits).find((name) => getAmount(usage, name) > getAmount(limits, name));
}

/** The extended resources, such as GPUs. */
export function getDevices(resources: ResourceList): Record<string, string> {
  return sumResources([Object.fromEntries(Object.entries(resources).filter(([name]) => name.includes("/")))]);
}
