// What a change does to a pool besides adding, replacing and removing machines.
import { isBudgetZero, resolvePurchase, restorePool } from "@nodeyard/auto-nodes/pools";
import {
  computeDigest,
  findExceededLimit,
  findTypeCost,
  formatCost,
  formatQuantity,
  getAmount,
  hasNativeProviderIds,
  isBrokenType,
  isSpot,
} from "@nodeyard/types";
import type { PlanContext } from "./machines.ts";
import type { Addition, MachinePlan, Note } from "./plan.ts";
import type { ConfiguredPool, PoolChange } from "./pool-change.ts";
import { listSpareNotes } from "./spare.ts";

export function listPoolNotes(
  change: PoolChange,
  machines: MachinePlan[],
  additions: Addition[],
  context: PlanContext,
): Note[] {
  if (change.state !== "configured") return [];
  const { pool, report, noTypes } = change;
  const isNewDynamic = !report && pool.quantity === undefined;
  const newTypes = [...machines.map(({ newType }) => newType), ...additions.map(({ type }) => type)];
  return [
    noTypes && { reason: noTypes.reason, message: `It could launch no machine. ${noTypes.message}` },
    isNewDynamic && { reason: "NewPool", message: "It adds machines when pods are pending." },
    ...listSpareNotes(change),
    findBudgetHold(change, machines),
    findExceeded(change, context),
    findNewNodesOnly(change),
    findIdChange(change, context),
    findUnchecked(change, newTypes),
    findMoveToSpot(change, machines, context),
    ...listBrokenTypes(change, context),
    ...listPriceChanges(change, machines, context),
  ].filter((note) => !!note);
}

function findBudgetHold({ pool }: ConfiguredPool, machines: MachinePlan[]): Note | undefined {
  const isHeld = isBudgetZero(pool, "Drifted");
  if (!isHeld || !machines.some(({ action }) => action === "replace" || action === "may-replace")) return undefined;
  return { reason: "BudgetIsZero", message: "Its drifted machines stay until its disruption budget is more than 0." };
}

function findExceeded({ pool }: ConfiguredPool, { launches }: PlanContext): Note | undefined {
  const usage = launches.getUsage(pool);
  const name = findExceededLimit(usage, pool.limits);
  if (!name) return undefined;
  const [used, limit] = [usage, pool.limits].map((list) => formatQuantity(getAmount(list, name)));
  const message = `It uses ${name}=${used}, and its limit is ${limit}. A limit removes no machine. The pool adds none until it is below it.`;
  return { reason: "AboveLimit", message };
}

function findNewNodesOnly({ record, newRecord, claims }: ConfiguredPool): Note | undefined {
  if (!record || !newRecord || claims.length === 0) return undefined;
  const keys = [
    computeDigest(record.pool.startupTaints) !== computeDigest(newRecord.pool.startupTaints) && "startupTaints",
    ...(["join", "joinNode"] as const).filter((key) => record.digests[key] !== newRecord.digests[key]),
  ].filter(Boolean);
  const message = `The change to ${keys.join(" and ")} reaches only new nodes.`;
  return keys.length > 0 ? { reason: "NewNodesOnly", message } : undefined;
}

function findIdChange({ pool }: ConfiguredPool, { providers }: PlanContext): Note | undefined {
  const [before, after] = [providers.before.get(pool.provider), providers.after.get(pool.provider)?.provider];
  if (!before || !after || hasNativeProviderIds(before) === hasNativeProviderIds(after)) return undefined;
  const message = `Its new nodes get ${hasNativeProviderIds(after) ? "native" : "nodeyard://"} provider IDs. Existing nodes keep theirs.`;
  return { reason: "ProviderIDsChange", message };
}

function findUnchecked({ drift }: ConfiguredPool, newTypes: (string | undefined)[]): Note | undefined {
  const names = [...new Set(newTypes)].filter((name) => name && drift.predictions.get(name)?.isUnchecked);
  const message = `Whether there are images and capacity for ${names.join(", ")} is known only once the provider has the change.`;
  return names.length > 0 ? { reason: "NotChecked", message } : undefined;
}

/** That is no drift, so its machines' rows say that they stay. */
function findMoveToSpot(change: ConfiguredPool, machines: MachinePlan[], { providers }: PlanContext): Note | undefined {
  const { pool, drift, record, report, claims } = change;
  const { consolidateAfter, consolidationPolicy } = pool.disruption;
  if (pool.quantity !== undefined || consolidateAfter === "Never" || consolidationPolicy === "WhenEmpty")
    return undefined;
  const before = record && report && restorePool(record, report, claims);
  const published = providers.before.get(pool.provider)?.status?.nodeTypes ?? [];
  const wasOffered = (name: string): boolean =>
    published.some((type) => type.name === name && before && isSpot(resolvePurchase(type, before) ?? {}));
  const names = (drift.poolTypes?.types ?? []).flatMap((type) =>
    isSpot(type) && !wasOffered(type.name) ? type.name : [],
  );
  const kept = new Set(machines.flatMap(({ name, action }) => (action === "keep" ? name : [])));
  if (names.length === 0 || !claims.some(({ metadata, spec }) => kept.has(metadata.name) && !isSpot(spec)))
    return undefined;
  const message = `It can now use spot machines (${names.join(", ")}). Consolidation replaces on-demand machines with those, unless they cost more.`;
  return { reason: "MovesToSpot", message };
}

/** A broken type replaces no machine, so its machines' rows would not show it. */
function listBrokenTypes({ pool, drift }: ConfiguredPool, { providers }: PlanContext): Note[] {
  const names = new Set(drift.poolTypes?.types.map(({ name }) => name));
  const types = providers.after.get(pool.provider)?.provider.status?.nodeTypes ?? [];
  return types
    .filter((type) => names.has(type.name) && drift.predictions.has(type.name) && isBrokenType(type))
    .map(({ name, reason = "Unavailable", message = "" }) => ({
      reason,
      message: `The type ${name} cannot be built. ${message}`.trim(),
    }));
}

function listPriceChanges({ pool }: ConfiguredPool, machines: MachinePlan[], { providers }: PlanContext): Note[] {
  const types = new Set(machines.filter(({ action }) => action === "keep").map(({ type }) => type));
  return [...types].flatMap((name) => {
    const before = findTypeCost(providers.before.get(pool.provider), name);
    const after = findTypeCost(providers.after.get(pool.provider)?.provider, name);
    if (before === undefined || after === undefined || before === after) return [];
    const consolidation =
      pool.quantity === undefined ? " Consolidation may move pods to a type that is now cheaper." : "";
    const message = `The type ${name} costs ${formatCost(after)} in place of ${formatCost(before)}. That is no drift, and a machine keeps the price on its claim.${consolidation}`;
    return { reason: "PriceChanged", message };
  });
}
