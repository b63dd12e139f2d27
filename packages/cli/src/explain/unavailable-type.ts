// Why a node type that would fit a pod is unavailable to its pool.
import {
  getAmount,
  type PoolReport,
  type ReportedType,
  type ResourceQuota,
  SPOT_INTERRUPTED,
  toKey,
} from "@nodeyard/types";
import { formatAge } from "../status/format-age.ts";
import { formatList } from "./constraints.ts";
import { diagnoseStatus, type Diagnosis, type Explanation } from "./diagnosis.ts";
import { toSentence } from "./events.ts";
import { suggestLogs } from "./pool-machines.ts";
import type { PoolState } from "./pool-state.ts";

/** By the reason for which the shim rejects a type that its provider offers. */
const SIZE_FIXES = new Map([
  ["NegativeResources", "Fix the type's resources in its NodeProvider."],
  [
    "InvalidKubeReserved",
    "Its overhead.kubeReserved may hold only cpu, memory, ephemeral-storage and pid, none negative.",
  ],
  ["NothingAllocatable", "Make the type larger, or the kubelet's reservations smaller."],
]);

/** By the reason for which a pool does not get a spot type. */
const SPOT_FIXES = new Map([
  ["SpotNotAllowed", "Name spot in the pool's requirement on karpenter.sh/capacity-type, or add an on-demand type."],
  ["SpotWithDeleteFirst", "Remove deleteFirst from the pool, or add an on-demand type."],
]);

/** By the reason for which the type's last machine failed. */
const BACKOFF_FIXES = new Map([
  ["JoinTimeout", "Check that machines reach the tenant's API server."],
  ["InitTimeout", "Check the tenant's CNI, and the device plugin if the type has devices."],
  ["QuotaExceeded", "Raise the ResourceQuota in the namespace of the claims, or in that of the VMs."],
  [SPOT_INTERRUPTED, "Let the pool and the pod use more types or zones, or on-demand machines."],
]);

/** The shim writes a claim and its join Secret for each machine. */
const MACHINE_QUOTA_KEYS = ["count/machineclaims.nodeyard.dev", "count/secrets", "secrets"];

export function explainUnavailableType(type: ReportedType, state: PoolState, nowMs: number): Explanation {
  const pool = state.nodePool.metadata.name;
  const { name, cause = "" } = type;
  const limit = describeReachedLimit(type);
  const steps = [{ kind: "type", name, finding: `is the cheapest that fits, and is unavailable: ${limit ?? cause}` }];
  if (!limit) return { steps, ...diagnoseType(name, cause, state, nowMs) };
  const amount = type.limit && state.report?.limits[type.limit];
  return {
    steps,
    reason: "LimitReached",
    cause: `The pool ${pool} cannot grow: ${limit}.${amount === undefined ? "" : ` That limit is ${amount}.`}`,
    fix: "Raise the pool's limits in the shim's values, or free one of its nodes.",
  };
}

function describeReachedLimit({ limit, cause }: ReportedType): string | undefined {
  if (limit !== undefined) return `the pool's limit on ${limit} is reached`;
  // A shim of version 0.1 writes no `limit`. Its cause is a phrase for a limit, and a one-word reason for all else.
  return cause?.includes(" ") ? cause : undefined;
}

function diagnoseType(name: string, reason: string, state: PoolState, nowMs: number): Diagnosis {
  const { provider, quotas } = state;
  const sizeFix = SIZE_FIXES.get(reason);
  if (sizeFix) return { reason, cause: `No node of the type ${name} could run a pod.`, fix: sizeFix };
  const spotFix = SPOT_FIXES.get(reason);
  if (spotFix) return { reason, cause: `The type ${name} is spot, which the pool cannot use.`, fix: spotFix };
  const published = provider?.status?.nodeTypes?.find((type) => type.name === name);
  if (published?.available === 0)
    return diagnoseStatus(published, "Fix what the provider reports, or add another type.");
  const quota = reason === "QuotaExceeded" ? diagnoseQuota(quotas) : undefined;
  return quota ?? diagnoseBackoff(name, reason, state.report, nowMs);
}

function diagnoseBackoff(name: string, reason: string, report: PoolReport | undefined, nowMs: number): Diagnosis {
  const { lastFailure, backoffs = [], claimNamespace: namespace } = report ?? {};
  const isRelevant = (each: { reason: string; type?: string }): boolean =>
    each.reason === reason && (each.type ?? name) === name;
  const { claim, message, streak } = lastFailure && isRelevant(lastFailure) ? lastFailure : {};
  const current = backoffs.filter((each) => isRelevant(each) && Date.parse(each.until) > nowMs);
  // The shim calls the one zone of a type that has none "global".
  const zones = current.flatMap(({ zone }) => (zone && zone !== "global" ? zone : []));
  const where = zones.length > 0 ? ` in ${formatList(zones)}` : "";
  const retry = current[0] ? `in ${formatAge(Date.parse(current[0].until) - nowMs)}` : "within 10 minutes";
  // A claim that was refused had no machine, and so has no boot output.
  const fixes = [claim && streak && suggestLogs({ namespace, name: claim }), BACKOFF_FIXES.get(reason)].filter(Boolean);
  return {
    reason,
    cause:
      `The last machine of the type ${name} failed with ${reason}, so the type is in back-off${where}. ${toSentence(message)}`.trim(),
    fix: `${fixes.join(" ") || "See the events of the MachineClaims on the host."} It is tried again ${retry}.`,
  };
}

function diagnoseQuota(quotas: ResourceQuota[]): Diagnosis | undefined {
  for (const { metadata, status: { hard = {}, used = {} } = {} } of quotas) {
    const key = MACHINE_QUOTA_KEYS.find((each) => each in hard && getAmount(used, each) >= getAmount(hard, each));
    if (key)
      return {
        reason: "QuotaExceeded",
        cause: `The host's ResourceQuota ${toKey(metadata)} allows no more machines: it has ${key} at ${used[key] ?? 0} of ${hard[key]}.`,
        fix: "Raise that quota, or free one of the tenant's machines. The pool tries again within 10 minutes.",
      };
  }
  return undefined;
}
