// The conditions of a NodeProvider: machines without a claim, and a ledger or usage record that cannot be written.
import { Controller, type ReconcileResult, saveStatus } from "@nodeyard/kube";
import { type Condition, type NodeProvider, NodeProviders } from "@nodeyard/types";
import { getCachedLedger } from "../claims/reservation.ts";
import { type Context, findBackEnd } from "../context.ts";
import { recordUnknownMachines } from "../unknown-machines.ts";
import { buildUsageCondition } from "../usage/condition.ts";
import { buildClaimedCondition, buildWritableCondition, listUnclaimed, mergeCondition } from "./conditions.ts";

const REFRESH_MS = 30_000;
const RETRY_MS = 5000;

export function createConditionsController(context: Context): Controller {
  const { providers, log, metrics } = context;
  const reconcile = (name: string): Promise<ReconcileResult> => updateConditions(context, name);
  return new Controller({ name: "provider-conditions", log, metrics, reconcile }).watch(providers);
}

async function updateConditions(context: Context, name: string): Promise<ReconcileResult> {
  const { providers, claims, ledger, install } = context;
  const provider = providers.get(name);
  if (!provider || !findBackEnd(context, provider) || provider.status?.servedBy !== install) return;
  // Errors are reported elsewhere: an outage by the node types' controller, and a refused write by `ledger.problem`.
  const results = await Promise.allSettled([
    recordUnknownMachines(context, provider),
    ledger.problem && ledger.check(),
  ]);

  const writable = buildWritableCondition(ledger.problem);
  const unclaimed = listUnclaimed(getCachedLedger(context), name, (id) => claims.byIndex("machine", id).length > 0);
  const current = await setCondition(context, providers.get(name) ?? provider, buildClaimedCondition(name, unclaimed));
  await setCondition(
    context,
    await setCondition(context, current, writable),
    buildUsageCondition(context.usage.problem),
  );
  return { afterMs: results.some(({ status }) => status === "rejected") ? RETRY_MS : REFRESH_MS };
}

async function setCondition(
  { host, events }: Context,
  provider: NodeProvider,
  condition: Condition,
): Promise<NodeProvider> {
  const conditions = mergeCondition(provider, condition, new Date());
  if (!conditions) return provider;
  const saved = await saveStatus(host, NodeProviders, provider, { conditions });
  const { status, reason = "", message = "" } = condition;
  if (status === "False") await events.record(NodeProviders, saved, { type: "Warning", reason, message });
  return saved;
}
