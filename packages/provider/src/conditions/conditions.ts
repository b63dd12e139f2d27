import {
  type Condition,
  type ConfigMap,
  findCondition,
  formatTimestamp,
  type NodeProvider,
  toKey,
} from "@nodeyard/types";
import type { Machine } from "../back-end.ts";
import { isStamped, readEntry, toLedgerMachine } from "../claims/reservation.ts";
import { DESTROY_ANNOTATION } from "../garbage-collection/evidence.ts";

const MAX_LISTED_MACHINES = 50;

/** Those with a stamp are left out, because garbage collection destroys them. */
export function listUnclaimed(
  ledger: ConfigMap | undefined,
  providerName: string,
  hasClaim: (id: string) => boolean,
): Machine[] {
  return Object.keys(ledger?.data ?? {}).flatMap((id) => {
    const entry = isStamped(ledger, id) || hasClaim(id) ? undefined : readEntry(ledger, id);
    const machine = entry?.note && toLedgerMachine(id, entry, entry.note);
    return machine?.claim.spec.providerRef === providerName ? machine : [];
  });
}

export function buildClaimedCondition(providerName: string, machines: Machine[]): Condition {
  const type = "MachinesClaimed";
  if (machines.length === 0) return { type, status: "True", reason: "AllClaimed" };
  const names = machines.map(({ claim: { metadata } }) => `${toKey(metadata)} (${metadata.uid})`).sort();
  const more = names.length > MAX_LISTED_MACHINES ? ` and ${names.length - MAX_LISTED_MACHINES} more` : "";
  const fix = `kubectl annotate --overwrite nodeprovider ${providerName} ${DESTROY_ANNOTATION}=ID,ID`;
  const message = `Machines without a claim are left running, and count against maxCapacity. Restore their claims, or drain their nodes and run: ${fix}. With their IDs, they are ${names.slice(0, MAX_LISTED_MACHINES).join(", ")}${more}.`;
  return { type, status: "False", reason: "UnclaimedMachines", message };
}

export function buildWritableCondition(problem: { reason: string; message: string } | undefined): Condition {
  const { reason, message } = problem ?? {};
  return { type: "LedgerWritable", reason: reason ?? "Writable", message, status: reason ? "False" : "True" };
}

/** Undefined if nothing changes. A condition appears with its first problem, so a healthy provider costs no write. */
export function mergeCondition(provider: NodeProvider, condition: Condition, now: Date): Condition[] | undefined {
  const { type, status, message = "" } = condition;
  const previous = findCondition(provider, type);
  if (status === (previous?.status ?? "True") && message === (previous?.message ?? "")) return undefined;
  const lastTransitionTime = previous?.status === status ? previous.lastTransitionTime : formatTimestamp(now);
  const next = { ...condition, message, lastTransitionTime, observedGeneration: provider.metadata.generation };
  return [...(provider.status?.conditions ?? []).filter((each) => each !== previous), next];
}
