// The sentences for a machine's reason.
import { formatCause } from "@nodeyard/auto-nodes/pools";
import { describeDriftReason } from "../drift.ts";
import type { Doubt, Drift } from "./drift.ts";
import type { Launch } from "./launches.ts";
import type { Note } from "./plan.ts";

type Reason = Doubt | "NotRecorded" | "NotCurrent" | "QuantityLowered" | "SpareLowered" | "DriftEnds";

const MESSAGES: Record<Reason, string> = {
  QuantityLowered: "The pool has more machines than its quantity. Karpenter removes the emptiest nodes first.",
  SpareLowered:
    "It is spare, and the pool keeps less. Karpenter removes it, or another spare one, after consolidateAfter.",
  DriftEnds: "It has drifted, and would no longer count as drifted. A replacement that has begun goes on.",
  GitSource: "Only the provider can fetch its type's module from git. It is replaced if the module's files differ.",
  Instancetype:
    "Only the provider can read its type's instancetype. It is replaced if that exists, and its name or size differs.",
  InfrastructureCluster:
    "Only the provider can ask the VMs' cluster for its default architecture. It is replaced if that differs.",
  CustomSettings:
    "Only its provider knows what the new settings change. It is replaced if its type's template differs.",
  ProviderHash:
    "Its type's template changes, and the running provider hashes templates in another way than this command. Use the command of the provider's version.",
  EarlierSettings:
    "It has drifted, and stays only if this change restores the settings that it was built with. The host does not hold those.",
  ServiceAddress:
    "The control plane's Service may get another address, or could not be read. It is replaced if the address differs.",
  NotRecorded:
    "The host has no record of its pool's settings. A shim of this version writes one when it serves the pool.",
  NotCurrent:
    "Its shim serves no pool now, or no machine can join. So what the host holds about it may be out of date.",
};

export function describeReason(reason: string): Note {
  const message = Object.hasOwn(MESSAGES, reason) ? MESSAGES[reason as Reason] : describeDriftReason(reason);
  return { reason, message };
}

export function describeDrift(drift: Exclude<Drift, { action: "keep" }>): Note {
  const keys = drift.action === "replace" ? drift.keys : undefined;
  return keys
    ? { reason: drift.reason, message: `The pool gets other ${keys.join(" and ")}.` }
    : describeReason(drift.reason);
}

/** Undefined if nothing is in the way. */
export function describeBlocker({ type, cause, isFull }: Launch, isReplacement: boolean): Note | undefined {
  if (!type) return { reason: "NoType", message: "The pool has no node type for it." };
  if (!cause) return undefined;
  const state = `${type.name}: ${formatCause(cause)}`;
  if (!isFull) return { reason: "TypeUnavailable", message: `No type can be built (${state}).` };
  const fix = isReplacement ? "Add capacity for one more, or set deleteFirst on the pool." : "Add capacity.";
  return { reason: "NoCapacity", message: `There is no capacity (${state}). ${fix}` };
}
