// Combines the checks, the dry run and the free capacity into what a NodeProvider publishes for a node type.
import { isIgnored } from "@nodeyard/auto-nodes/node-types";
import type { Offer, Refusal } from "@nodeyard/provider";
import type { HostCapacity, HostUsage } from "./capacity.ts";
import type { Feasibility } from "./feasibility.ts";
import { computeQuotaCapacity, type QuotaDemand } from "./quota.ts";

export interface PreflightResult {
  /** How many more VMs fit. Undefined if that is unknown. */
  available?: number;
  refusal?: Refusal;
  warnings: string[];
}

export function computeResult(
  feasibility: Feasibility,
  { capacity, pending }: { capacity: HostCapacity; pending: QuotaDemand[] },
  dryRunRefusal: Refusal | undefined,
): PreflightResult {
  const { failure = dryRunRefusal, vmTemplate, quotas, demand } = feasibility;
  const warnings = [...feasibility.warnings];
  if (failure) return { available: 0, refusal: failure, warnings };
  const [onHosts, inQuota] = [capacity.check(feasibility), computeQuotaCapacity(quotas, demand, pending)];
  for (const { shortage } of [onHosts, inQuota]) {
    if (!shortage) continue;
    if (!isIgnored(vmTemplate, shortage.reason)) return { available: 0, refusal: shortage, warnings };
    warnings.push(shortage.message);
  }
  const quotaLimit = isIgnored(vmTemplate, "QuotaExceeded") ? Infinity : inQuota.count;
  return { available: onHosts.count ? Math.min(onHosts.count, quotaLimit) : undefined, warnings };
}

export function toOfferFields(
  feasibility: Feasibility,
  { available, refusal, warnings }: PreflightResult,
  { pods }: HostUsage,
): Omit<Offer, "name"> {
  const notChecked = [...feasibility.notChecked, ...(feasibility.feasibleHosts && !pods ? ["pods"] : [])];
  const notCheckedNote =
    notChecked.length > 0 ? [`These were not checked, because they may not be read: ${notChecked.join(", ")}.`] : [];
  return {
    resources: feasibility.resources,
    templateHash: feasibility.vmTemplate.hash,
    available,
    reason: refusal?.reason,
    message: refusal?.message ?? ([...warnings, ...notCheckedNote].join(" ") || undefined),
    warnings: warnings.length > 0 ? warnings : undefined,
    notChecked: notChecked.length > 0 ? notChecked : undefined,
  };
}
