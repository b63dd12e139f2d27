// How many more VMs the ResourceQuotas of their namespace allow. A dry run of a VM checks no quota on its pod or its
// disks.
import type { Refusal } from "@nodeyard/provider";
import { type InstanceSpec, matchesSelector, type ResourceQuota, type Selector } from "@nodeyard/types";
import { add, type Amounts, formatAmount, toAmounts } from "./amounts.ts";
import type { LauncherResources } from "./launcher.ts";

export interface DiskSize {
  storageClassName?: string;
  bytes: number;
}

/** What one VM uses, under the resource names of a quota. */
export interface QuotaDemand {
  podUsage: Amounts;
  /** The VM itself, its Secret and its disks. */
  objectUsage: Amounts;
  priorityClassName?: string;
}

export function toQuotaUsage({ requests, limits }: LauncherResources): Amounts {
  const usage: Amounts = { "count/pods": 1, "count/virtualmachineinstances.kubevirt.io": 1 };
  for (const [name, amount] of Object.entries(requests)) usage[name] = usage[`requests.${name}`] = amount;
  for (const [name, amount] of Object.entries(limits)) usage[`limits.${name}`] = amount;
  return usage;
}

export function computeQuotaDemand(
  { priorityClassName }: InstanceSpec,
  launcher: LauncherResources,
  disks: DiskSize[],
): QuotaDemand {
  const objectUsage: Amounts = { "count/virtualmachines.kubevirt.io": 1, secrets: 1, "count/secrets": 1 };
  for (const { storageClassName, bytes } of disks) {
    add(objectUsage, { "count/persistentvolumeclaims": 1 });
    for (const prefix of ["", ...(storageClassName ? [`${storageClassName}.storageclass.storage.k8s.io/`] : [])]) {
      add(objectUsage, { [`${prefix}requests.storage`]: bytes, [`${prefix}persistentvolumeclaims`]: 1 });
    }
  }
  return { podUsage: toQuotaUsage(launcher), objectUsage, priorityClassName };
}

/** `pending` holds what admitted machines will take, and the quotas do not show yet. */
export function computeQuotaCapacity(
  quotas: ResourceQuota[],
  demand: QuotaDemand,
  pending: QuotaDemand[],
): { count: number; shortage?: Refusal } {
  let count = Infinity;
  for (const quota of quotas.toSorted((a, b) => a.metadata.name.localeCompare(b.metadata.name))) {
    const [hard, needed] = [toAmounts(quota.spec?.hard), computeCharge(quota, demand)];
    const remaining = computeRemaining(quota, pending);
    for (const name of Object.keys(hard).filter((each) => needed[each])) {
      const [free = 0, need = 0] = [remaining[name], needed[name]];
      count = Math.min(count, Math.floor(free / need));
      if (count > 0) continue;
      const [has, of, needs] = [Math.max(0, free), hard[name] ?? 0, need].map((amount) => formatAmount(name, amount));
      const message = `The ResourceQuota ${quota.metadata.namespace}/${quota.metadata.name} has ${has} of its ${of} ${name} left, and the VM needs ${needs}. Raise it, or use a smaller type.`;
      return { count: 0, shortage: { reason: "QuotaExceeded", message } };
    }
  }
  return { count };
}

/**
 * Whether a VM would fit once the one with this launcher is deleted. That one's disks may be smaller, so their size is
 * not counted as freed.
 */
export function isQuotaFreedBy(
  quotas: ResourceQuota[],
  demand: QuotaDemand,
  pending: QuotaDemand[],
  launcher: LauncherResources,
): boolean {
  const counts = Object.entries(demand.objectUsage).filter(([name]) => !name.endsWith("requests.storage"));
  const refund = {
    ...demand,
    podUsage: add({}, toQuotaUsage(launcher), -1),
    objectUsage: add({}, Object.fromEntries(counts), -1),
  };
  return computeQuotaCapacity(quotas, demand, [...pending, refund]).count > 0;
}

function computeRemaining(quota: ResourceQuota, pending: QuotaDemand[]): Amounts {
  const remaining = add(toAmounts(quota.spec?.hard), toAmounts(quota.status?.used), -1);
  for (const demand of pending) add(remaining, computeCharge(quota, demand), -1);
  return remaining;
}

/** A quota with scopes counts only pods, and only those in all its scopes. */
function computeCharge(
  { spec = {} }: ResourceQuota,
  { podUsage, objectUsage, priorityClassName }: QuotaDemand,
): Amounts {
  const scopes = [
    ...(spec.scopes ?? []).map((key) => ({ key, operator: "Exists" })),
    ...(spec.scopeSelector?.matchExpressions ?? []).map(({ scopeName: key, ...rest }) => ({ key, ...rest })),
  ];
  if (scopes.length === 0) return { ...podUsage, ...objectUsage };
  const podScopes = {
    NotTerminating: "",
    NotBestEffort: "",
    ...(priorityClassName && { PriorityClass: priorityClassName }),
  };
  return matchesSelector(scopes as Selector, podScopes) ? podUsage : {};
}
