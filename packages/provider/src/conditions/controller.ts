// What a NodeProvider's status says beside its catalogue: machines without a claim, and a ledger that cannot be written.
import { Controller, type ReconcileResult, saveStatus } from "@nodeyard/kube";
import {
  type Condition,
  findCondition,
  formatTimestamp,
  type NodeProvider,
  NodeProviders,
  toKey,
} from "@nodeyard/types";
import type { Machine } from "../back-end.ts";
import { getCachedLedger, isStamped, readEntry, restoreMachine } from "../claims/reservation.ts";
import { type Context, findBackEnd } from "../context.ts";
import { DESTROY_ANNOTATION } from "../garbage-collection/controller.ts";
import { recordUnknownMachines } from "../unknown-machines.ts";

const REFRESH_MS = 30_000;
const RETRY_MS = 5000;
const MAX_LISTED_MACHINES = 50;

export function createConditionsController(context: Context): Controller {
  const { providers, log, metrics } = context;
  const reconcile = (name: string): Promise<ReconcileResult> => updateConditions(context, name);
  return new Controller({ name: "provider-conditions", log, metrics, reconcile }).watch(providers);
}

async function updateConditions(context: Context, name: string): Promise<ReconcileResult> {
  const { providers, ledger, install } = context;
  const provider = providers.get(name);
  if (!provider || !findBackEnd(context, provider) || provider.status?.servedBy !== install) return;
  // The catalogue reports an infrastructure that cannot be reached, and `ledger.problem` a refusal.
  const results = await Promise.allSettled([
    recordUnknownMachines(context, provider),
    ledger.problem && ledger.check(),
  ]);

  const { reason, message } = ledger.problem ?? {};
  const current = await setCondition(
    context,
    providers.get(name) ?? provider,
    describeUnclaimed(name, listUnclaimed(context, name)),
  );
  const writable = { type: "LedgerWritable", reason: reason ?? "Writable", message };
  await setCondition(context, current, { ...writable, status: reason ? "False" : "True" });
  return { afterMs: results.some(({ status }) => status === "rejected") ? RETRY_MS : REFRESH_MS };
}

/** Those with a stamp are left out, because the sweep destroys them. */
function listUnclaimed(context: Context, providerName: string): Machine[] {
  const ledger = getCachedLedger(context);
  return Object.keys(ledger?.data ?? {}).flatMap((id) => {
    const isAccountedFor = isStamped(ledger, id) || context.claims.byIndex("machine", id).length > 0;
    const entry = isAccountedFor ? undefined : readEntry(ledger, id);
    const machine = entry?.note && restoreMachine(id, entry, entry.note);
    return machine?.claim.spec.providerRef === providerName ? machine : [];
  });
}

function describeUnclaimed(providerName: string, machines: Machine[]): Condition {
  const type = "MachinesClaimed";
  if (machines.length === 0) return { type, status: "True", reason: "AllClaimed" };
  const names = machines.map(({ claim: { metadata } }) => `${toKey(metadata)} (${metadata.uid})`).sort();
  const more = names.length > MAX_LISTED_MACHINES ? ` and ${names.length - MAX_LISTED_MACHINES} more` : "";
  const fix = `kubectl annotate --overwrite nodeprovider ${providerName} ${DESTROY_ANNOTATION}=ID,ID`;
  const message = `Machines without a claim are left running, and count against maxCapacity. Restore their claims, or drain their nodes and run: ${fix}. With their IDs, they are ${names.slice(0, MAX_LISTED_MACHINES).join(", ")}${more}.`;
  return { type, status: "False", reason: "UnclaimedMachines", message };
}

/** A condition appears with its first problem, so a healthy provider costs no write. */
async function setCondition(
  { host, events }: Context,
  provider: NodeProvider,
  condition: Condition,
): Promise<NodeProvider> {
  const { type, status, reason = "", message = "" } = condition;
  const previous = findCondition(provider, type);
  if (status === (previous?.status ?? "True") && message === (previous?.message ?? "")) return provider;
  const lastTransitionTime = previous?.status === status ? previous.lastTransitionTime : formatTimestamp(new Date());
  const next = { ...condition, message, lastTransitionTime, observedGeneration: provider.metadata.generation };
  const conditions = [...(provider.status?.conditions ?? []).filter((each) => each !== previous), next];
  const saved = await saveStatus(host, NodeProviders, provider, { conditions });
  if (status === "False") await events.record(NodeProviders, saved, { type: "Warning", reason, message });
  return saved;
}
