// Why a node type that would fit a pod is unavailable to its pool.
import type { NodeProvider, ReportedType } from "@nodeyard/types";
import { diagnoseStatus, type Diagnosis, type Explanation } from "./diagnosis.ts";

/** By the reason for which the shim rejects a type that its provider offers. */
const SIZE_FIXES = new Map([
  ["NegativeResources", "Fix the type's resources in its NodeProvider."],
  [
    "InvalidKubeReserved",
    "Its overhead.kubeReserved may hold only cpu, memory, ephemeral-storage and pid, none negative.",
  ],
  ["NothingAllocatable", "Make the type larger, or the kubelet's reservations smaller."],
]);

/** By the reason for which the type's last machine failed. */
const BACKOFF_FIXES = new Map([
  ["JoinTimeout", "Check that machines reach the tenant's API server, and see cloud-init's output on the next one."],
  ["InitTimeout", "Check the tenant's CNI, and the device plugin if the type has devices."],
  ["QuotaExceeded", "Raise the ResourceQuota in the namespace of the claims, or in that of the VMs."],
]);

export function explainUnavailableType(type: ReportedType, pool: string, provider?: NodeProvider): Explanation {
  const { name, cause = "" } = type;
  const limit = describeReachedLimit(type);
  const steps = [{ kind: "type", name, finding: `is the cheapest that fits, and is unavailable: ${limit ?? cause}` }];
  if (!limit) return { steps, ...diagnoseType(name, cause, provider) };
  return {
    steps,
    reason: "LimitReached",
    cause: `The pool ${pool} cannot grow: ${limit}.`,
    fix: "Raise the pool's limits in the shim's values, or free one of its nodes.",
  };
}

function describeReachedLimit({ limit, cause }: ReportedType): string | undefined {
  if (limit !== undefined) return `the pool's limit on ${limit} is reached`;
  // A shim of version 0.1 writes no `limit`. Its cause is a phrase for a limit, and a one-word reason for all else.
  return cause?.includes(" ") ? cause : undefined;
}

function diagnoseType(name: string, reason: string, provider?: NodeProvider): Diagnosis {
  const sizeFix = SIZE_FIXES.get(reason);
  if (sizeFix) return { reason, cause: `No node of the type ${name} could run a pod.`, fix: sizeFix };
  const published = provider?.status?.nodeTypes?.find((type) => type.name === name);
  if (published?.available === 0)
    return diagnoseStatus(published, "Fix what the provider reports, or add another type.");
  const fix = BACKOFF_FIXES.get(reason) ?? "See the events of the MachineClaims on the host.";
  return {
    reason,
    cause: `The last machine of the type ${name} failed with ${reason}, so the type is in back-off.`,
    fix: `${fix} It is tried again within 10 minutes.`,
  };
}
