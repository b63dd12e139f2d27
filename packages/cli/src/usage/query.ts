import type { TimeRange, UsageTenant } from "@nodeyard/types";
import type { Sources } from "./sources.ts";

export interface Query {
  window: TimeRange;
  now: number;
  tenant?: string;
  namespace?: string;
}

/** A namespace selects the claims that are in it, and those of the shims that are installed there. */
export function createFilter({ pools = [] }: Sources, { tenant, namespace }: Query): (each: UsageTenant) => boolean {
  const installed = pools.filter(({ shim }) => shim.namespace === namespace);
  const isInNamespace = (each: UsageTenant): boolean =>
    each.namespace === namespace ||
    installed.some((pool) => pool.claimNamespace === each.namespace && pool.tenant === each.tenant);
  return (each) => (tenant === undefined || each.tenant === tenant) && (namespace === undefined || isInNamespace(each));
}
