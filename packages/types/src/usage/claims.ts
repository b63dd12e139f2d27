// What a claim says about its machine's hours, for the provider that records them and the command that shows them.
import { findCondition } from "../conditions.ts";
import { computeDigest } from "../digest.ts";
import { hasOwnRecord, readRecord } from "../machine-record.ts";
import type { MachineClaim } from "../resources/machine-claim.ts";
import { toUnixSeconds, type UsageSeries, type UsageTenant } from "./record.ts";

const MAX_NAME_LENGTH = 253;

export function getUsageNames({ metadata, spec }: MachineClaim): UsageTenant & UsageSeries {
  return {
    namespace: metadata.namespace ?? "",
    tenant: limitName(spec.tenant),
    pool: limitName(spec.pool),
    provider: spec.providerRef,
    type: spec.typeRef,
  };
}

/** A claim that no shim made can have any text here. Long names stay apart. */
function limitName(name: string): string {
  return name.length > MAX_NAME_LENGTH ? `${name.slice(0, 200)}-${computeDigest(name)}` : name;
}

/** When a condition of the claim turned to the given status. */
export function findTransitionTime(claim: MachineClaim, type: string, status = "True"): number | undefined {
  const condition = findCondition(claim, type);
  return condition?.status === status && condition.lastTransitionTime
    ? toUnixSeconds(condition.lastTransitionTime)
    : undefined;
}

/** It was restored, and no provider has yet seen its machine. That may have gone long ago. */
export function isUnconfirmed(claim: MachineClaim): boolean {
  const isAwaitingAdoption = readRecord(claim) !== undefined && !hasOwnRecord(claim);
  return isAwaitingAdoption || findCondition(claim, "Provisioned")?.reason === "Adopted";
}
